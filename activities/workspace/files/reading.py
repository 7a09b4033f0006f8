"""One page of a file, at a cost that depends on the page and not on the file."""

import io
import mimetypes
import os
from pathlib import Path
from typing import BinaryIO, TextIO

from vamp.activities.base.results import MOST_OUTPUT, Output
from vamp.activities.workspace.files.declarations import declared_for
from vamp.activities.workspace.files.disk import MOST_EDIT_BYTES, explained, open_file, stamp
from vamp.activities.workspace.files.documents import PDF, image_page, notebook_page, pdf_page
from vamp.activities.workspace.files.encodings import BOM, SAMPLE_BYTES, encoding_of, is_plain
from vamp.activities.workspace.files.images import is_image
from vamp.activities.workspace.files.notebooks import Notebook
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.text import printable

PAGE = MOST_OUTPUT - 1000  # characters; the rest is for notes
MOST_LINES = 2000
CHUNK = 1 << 20


def read_page(workspace: Workspace, path: Path, start: int = 1, end: int | None = None, room: int = PAGE) -> Output:
    name, blobs = workspace.shown(path), workspace.site.blobs
    with explained(name), open_file(path) as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(-1 if (whole := size <= MOST_EDIT_BYTES) else SAMPLE_BYTES)
        file.seek(0)
        if is_image(path):
            output = image_page(blobs, name, file, start)
        elif head.startswith(PDF):
            output = pdf_page(blobs, name, file, start, end, room)
        elif notebook := Notebook.of(path, head):
            output = notebook_page(blobs, name, notebook, start, end, room)
        elif encoding := encoding_of(head, None if is_plain(head) else declared_for(path), whole=whole):
            with _decoded(file, encoding.name) as text:
                content, truncated = _page(text, start, end, room)
            guess = f"\n[Shown as {encoding.name}, which is a guess: {encoding.doubt}]" * bool(encoding.doubt)
            output = Output(content=content + guess, truncated=truncated)
        else:
            kind = mimetypes.guess_type(path)[0] or "it has NUL bytes"
            output = Output(content=f"{name} is a binary file ({kind}) of {size:,} bytes.")
    output.details.seen = {printable(str(path)): stamp(head)} if whole else {}
    return output


def _decoded(file: BinaryIO, encoding: str) -> TextIO:
    text = io.TextIOWrapper(file, encoding, "replace")
    if text.read(1) != BOM:
        text.seek(0)
    return text


def _page(text: TextIO, start: int, end: int | None, room: int) -> tuple[str, bool]:
    rest = _from_line(text, start, room)
    if not rest:
        return "[The file is empty]" if start == 1 else f"[The file has fewer than {start} lines]", False
    rows: list[str] = []
    for number, line in enumerate(rest.removesuffix("\n").split("\n"), start):
        if end is not None and number > end:
            break
        row = f"{number}\t{line}"
        if len(row) >= room and not rows:
            note = f"[Line {number} is cut here: use a command for its rest. Any later lines: start={number + 1}]"
            return f"{row[:room]}\n{note}", True
        if len(row) >= room or len(rows) == MOST_LINES:
            return "\n".join([*rows, f"[The file goes on: use read_file with start={number}]"]), True
        rows.append(row)
        room -= len(row) + 1
    return "\n".join(rows), False


def _from_line(text: TextIO, start: int, size: int) -> str:
    """`size` characters from that line on. Skips by chunks, since lines may be very many or very long."""
    to_skip, rest = start - 1, ""
    while to_skip and (chunk := text.read(CHUNK)):
        if (count := chunk.count("\n")) >= to_skip:
            rest = chunk.split("\n", to_skip)[-1]
            break
        to_skip -= count
    return (rest + text.read(size))[:size]
