"""One page of a file, at a cost that depends on the page and not on the file."""

import io
import mimetypes
import os
from pathlib import Path
from typing import BinaryIO, TextIO

from vamp.activities.base.results import MOST_OUTPUT, Output
from vamp.activities.workspace.files.declarations import declared_for
from vamp.activities.workspace.files.disk import MOST_EDIT_BYTES, explained, open_file, stamp
from vamp.activities.workspace.files.encodings import BOM, SAMPLE_BYTES, encoding_of, is_plain
from vamp.activities.workspace.files.images import is_image, store_image
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.text import printable
from vamp.protocol.parts import Details

PAGE = MOST_OUTPUT - 1000  # characters; the rest is for notes
MOST_LINES = 2000
CHUNK = 1 << 20


def read_page(workspace: Workspace, path: Path, start: int = 1, end: int | None = None, room: int = PAGE) -> Output:
    name = workspace.shown(path)
    with explained(name), open_file(path) as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(SAMPLE_BYTES if size > MOST_EDIT_BYTES else -1)
        details = Details(seen={} if size > MOST_EDIT_BYTES else {printable(str(path)): stamp(head)})
        file.seek(0)
        if is_image(path):
            details.images = [store_image(workspace.site.blobs, name, file)]
            return Output(content=f"{name} is an image.", details=details)
        plain = is_plain(head)  # the same whatever is declared, which takes time to look up
        if not (encoding := encoding_of(head, None if plain else declared_for(path), whole=size <= MOST_EDIT_BYTES)):
            kind = mimetypes.guess_type(path)[0] or "it has NUL bytes"
            return Output(content=f"{name} is a binary file ({kind}) of {size:,} bytes.", details=details)
        with _decoded(file, encoding.name) as text:
            content, truncated = _page(text, start, end, room)
        if encoding.doubt:
            content += f"\n[Shown as {encoding.name}, which is a guess: {encoding.doubt}]"
        return Output(content=content, truncated=truncated, details=details)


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
