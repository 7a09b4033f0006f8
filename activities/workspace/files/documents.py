"""One page of a file that is not plain text: an image, a notebook or a PDF."""

import base64
import io
import json
import subprocess
import sys
from typing import BinaryIO

from vamp.activities.base.results import Output
from vamp.activities.workspace.files.images import LONGEST_SIDE, MOST_PARTS, store_image, store_images
from vamp.activities.workspace.files.notebooks import HOW_TO_EDIT, Notebook
from vamp.activities.workspace.files.text import LINE_END, printable
from vamp.protocol.parts import Details, Image
from vamp.records.blobs import Blobs

PDF = b"%PDF-"
PDF_SECONDS = 60
MOST_SCANS = 5  # pages of a PDF that one result shows as pictures


def image_page(blobs: Blobs, name: str, file: BinaryIO, start: int) -> Output:
    shown = store_images(blobs, name, file, start)
    more = f"\n[It goes on: use read_file with start={shown.next}]" if shown.next else ""
    content = f"{name} is an image{shown.remark}.{more}"
    return Output(content=content, truncated=bool(more), details=Details(images=shown.images))


def notebook_page(blobs: Blobs, name: str, notebook: Notebook, start: int, end: int | None, room: int) -> Output:
    """Only the cells' own lines have numbers. Outputs stand between them."""
    rows, images, number = list[str](), list[Image](), 0
    for index, cell in enumerate(notebook.cells):
        *lines, _ = LINE_END.split(cell)
        for number, line in enumerate(lines, number + 1):  # noqa: B020
            if number < start or (end and number > end):
                continue
            if rows and (len(line) > room or len(images) >= MOST_PARTS):
                rows.append(f"[The notebook goes on: use read_file with start={number}]")
                return Output(content=printable("\n".join(rows)), truncated=True, details=Details(images=images))
            rows.append(f"{number}\t{line[:room]}{' [The line is cut here]' * (len(line) > room)}")
            room -= len(rows[-1]) + 1
        for output in notebook.outputs(index) if start <= number <= (end or number) else ():
            if room < 0 or len(images) >= 2 * MOST_PARTS:
                rows.append("[More outputs of this cell are left out]")
                break
            text = output if isinstance(output, str) else _plot(blobs, f"{name}, cell {index + 1}", output, images)
            rows.append(f"[output]\n{text}")
            room -= len(rows[-1]) + 1
    rows = rows or [f"[The notebook has {number} lines]"]
    return Output(content=printable("\n".join([*rows, HOW_TO_EDIT])), details=Details(images=images))


def _plot(blobs: Blobs, name: str, file: BinaryIO, images: list[Image]) -> str:
    try:
        images += store_images(blobs, name, file).images
    except OSError as error:
        return f"[A picture is left out. {error}]"
    return f"[Image {len(images)}]"


def pdf_page(blobs: Blobs, name: str, file: BinaryIO, start: int, end: int | None, room: int) -> Output:
    limits = map(str, (start, end or sys.maxsize, room, MOST_SCANS, LONGEST_SIDE))
    command = [sys.executable, "-P", "-m", f"{__package__}.pdf_pages", *limits]
    try:
        done = subprocess.run(command, stdin=file, capture_output=True, text=True, timeout=PDF_SECONDS)
    except subprocess.TimeoutExpired:
        raise OSError(f"Took over {PDF_SECONDS} s to read. Ask for fewer pages") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].rstrip(".") or "it crashed the reader"
        raise OSError(f"Is a PDF that cannot be read: {cause}")
    count, *pages = done.stdout.splitlines()
    rows, images = list[str](), list[Image]()
    for number, (text, figures, picture) in enumerate(map(json.loads, pages), start):
        if picture:
            images.append(store_image(blobs, f"{name}, page {number}", io.BytesIO(base64.b64decode(picture))))
        remark = f", image {len(images)}" if picture else ", with figures: read it alone to see them" * figures
        text = LINE_END.sub("\n", text[:room]) + "\n[The page is cut here]" * (len(text) > room)
        rows.append(f"[Page {number} of {count}{remark}]\n{text}")
    if more := start + len(pages) <= min(int(count), end or int(count)):
        rows.append(f"[The file goes on: use read_file with start={start + len(pages)}]")
    content = printable("\n".join(rows)) or f"[The file has {count} pages]"
    return Output(content=content, truncated=more, details=Details(images=images))
