"""Asks a server what a rename changes, and makes those changes in a text."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vamp.activities.base.results import ToolError
from vamp.activities.tools.lsp.documents import path_of
from vamp.activities.tools.lsp.navigation import unconfirmed
from vamp.activities.tools.lsp.pool import Languages
from vamp.activities.tools.lsp.queries import Target, Uses, ask_everywhere
from vamp.activities.tools.lsp.source import Unavailable
from vamp.activities.tools.lsp.symbols import files_with
from vamp.activities.workspace.files.disk import content_of, stamp
from vamp.activities.workspace.files.text import LINE_END
from vamp.protocol.base import Model

if TYPE_CHECKING:
    from vamp.activities.tools.lsp.server import Server

Position = tuple[int, int]  # the line from 0, and the column in UTF-16 units


class TextEdit(NamedTuple):
    start: Position
    end: Position
    text: str


class Renaming(Model):
    edits: dict[str, list[TextEdit]]  # by path, in order
    stamps: dict[str, str]  # of the versions that they are for
    notes: list[str]


async def plan_rename(languages: Languages, target: Target) -> Renaming:
    workspace = languages.workspace
    mentions = await files_with(workspace, workspace.root_of(target.path), target.name, target.path)
    try:
        # In an era of its own, the server hears of every change on disk first.
        uses = await replace(languages, era=object).call(target.path, lambda server: _ask(server, target, mentions))
    except Unavailable as error:
        raise ToolError(f"Nothing was renamed, because {error}.") from None
    if uses.caveats:
        raise ToolError("Nothing was renamed: the server is still indexing, and may miss uses. Try again soon.")
    if not uses.found:
        raise ToolError(f"The language server cannot rename `{target.name}` there.")
    paths = {path: workspace.writable(str(path)) for path in sorted(uses.found)}
    stamps = await asyncio.to_thread(lambda: {str(real): stamp(content_of(real)) for real in paths.values()})
    edits = {str(real): sorted(uses.found[path]) for path, real in paths.items()}
    return Renaming(edits=edits, stamps=stamps, notes=unconfirmed(workspace, mentions, uses))


async def _ask(server: Server, target: Target, mentions: list[Path]) -> Uses[TextEdit]:
    """Pyright finds uses in a file outside its project, and yet renames none there. Those are added."""
    uses = await ask_everywhere(server, "rename", target, mentions, _text_edits)
    # Where the server keeps the old name as an alias, it means to leave some uses alone.
    plain = {edit.text for edits in uses.found.values() for edit in edits} == {target.new_name}
    if not (plain and (left := [path for path in mentions if path not in uses.found])):
        return uses

    def renamed(answer: Any) -> Iterator[tuple[Path, TextEdit]]:
        for each in answer or []:
            path, edit = path_of(each["uri"]), _edit(each["range"], target.new_name)
            document = server.documents.open.get(path) if path in left else None
            if document and edited(document.text, [edit._replace(text=target.name)]) == document.text:
                yield path, edit

    more = await ask_everywhere(server, "references", target, left, renamed)
    return Uses(uses.found | more.found, uses.caveats + more.caveats, [p for p in uses.unseen if p not in more.found])


def edited(body: str, edits: list[TextEdit]) -> str:
    starts = [0, *(end.end() for end in LINE_END.finditer(body))]

    def offset(line: int, column: int) -> int:
        if line >= len(starts):
            return len(body)
        written = LINE_END.split(body[starts[line] : starts[line] + column], maxsplit=1)[0]
        units = written.encode("utf-16-le", "surrogatepass")[: 2 * column]
        return starts[line] + len(units.decode("utf-16-le", "surrogatepass"))

    parts, done = [], 0
    for start, end, text in edits:
        if offset(*start) < done:
            raise ToolError("Nothing was renamed: the server's changes overlap.")
        parts += [body[done : offset(*start)], text]
        done = offset(*end)
    return "".join(parts) + body[done:]


def _text_edits(answer: Any) -> Iterator[tuple[Path, TextEdit]]:
    documents = (answer or {}).get("documentChanges") or []
    if any("kind" in each for each in documents):
        raise ToolError("Nothing was renamed: it would move or create files, which rename_symbol doesn't do.")
    changes = [(each["textDocument"]["uri"], each["edits"]) for each in documents]
    for uri, edits in changes or ((answer or {}).get("changes") or {}).items():
        for edit in edits:
            yield path_of(uri), _edit(edit["range"], edit["newText"])


def _edit(range: dict[str, Any], text: str) -> TextEdit:
    start, end = ((range[key]["line"], range[key]["character"]) for key in ("start", "end"))
    return TextEdit(start, end, text)
