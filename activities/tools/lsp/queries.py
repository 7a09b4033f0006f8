"""Asks a server about one symbol."""

import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from vamp.activities.tools.lsp.documents import identified, path_of
from vamp.activities.tools.lsp.source import Place, Refused
from vamp.activities.tools.lsp.symbols import files_with
from vamp.activities.workspace.files.paths import Workspace

if TYPE_CHECKING:
    from vamp.activities.tools.lsp.server import Server

INDEXING_SECONDS = 20
MOST_OPENED = 40
MOST_ROUNDS = 6

Method = Literal["definition", "references", "hover", "rename"]


@dataclass(frozen=True)
class Target:
    path: Path
    text: str
    name: str
    line: int
    columns: list[int]  # the name may be on its line more than once, as in a string and in code
    new_name: str = ""


@dataclass(frozen=True)
class Answer:
    value: Any
    caveats: list[str]


@dataclass(frozen=True)
class Uses[T]:
    found: dict[Path, set[T]]
    caveats: list[str]
    unseen: list[Path]  # hold the name, and were too many to open


async def settled[T](server: Server, question: Callable[[], Awaitable[T]]) -> tuple[T, list[str]]:
    """The answer once the server has done its indexing, or one with a caveat if that goes on and on."""

    async def wait() -> None:
        server.patient = await server.until(lambda: not server.busy, INDEXING_SECONDS * server.patient)

    await wait()
    answer = await question()
    if server.busy and server.patient:  # the question has set work off
        await wait()
        answer = await question()
    return answer, [] if server.patient else [f"{server.name} is still indexing, so this may be incomplete."]


async def ask(workspace: Workspace, server: Server, method: Method, target: Target) -> Answer:
    if method == "definition" and _knows_only_open_files(server, target):
        await _open(server, (await files_with(workspace, server.launch.root, target.name, target.path))[:MOST_OPENED])
    server.documents.put(target.path, target.text)
    value, caveats = await settled(server, lambda: _first_answer(server, method, target))
    return Answer(value, caveats)


async def ask_everywhere[T](
    server: Server,
    method: Method,
    target: Target,
    mentions: list[Path],
    read: Callable[[Any], Iterable[tuple[Path, T]]],
) -> Uses[T]:
    """A server knows the files of its project and those that are open, and tests are often in neither.

    So the files that hold the name and are missing from its answer are opened, and it is asked again.
    """
    found: dict[Path, set[T]] = {}
    unseen = [path for path in mentions if path not in server.documents.open]
    for rounds_left in reversed(range(MOST_ROUNDS)):
        server.documents.put(target.path, target.text)
        value, caveats = await settled(server, lambda: _first_answer(server, method, target))
        for path, use in read(value):
            found.setdefault(path, set()).add(use)
        if not (unseen := [path for path in unseen if path not in found and path != target.path]):
            break
        if rounds_left:
            await _open(server, unseen[:MOST_OPENED])
            del unseen[:MOST_OPENED]
    return Uses(found, caveats, unseen)


async def _first_answer(server: Server, method: Method, target: Target) -> Any:
    extras: dict[Method, dict[str, Any]] = {
        "references": {"context": {"includeDeclaration": True}},
        "rename": {"newName": target.new_name},
    }
    context = extras.get(method, {})
    for column in target.columns:
        params = identified(target.path) | {"position": {"line": target.line - 1, "character": column}} | context
        try:
            value = await server.connection.request(f"textDocument/{method}", params)
        except Refused:  # as some do for a place that holds no symbol
            if column == target.columns[-1]:
                raise
        else:
            if hover_text(value) if method == "hover" else value:
                return value
    return None


def places(value: Any) -> list[Place]:
    """From a location, a link, or a list of either."""
    return [
        Place(
            path_of(each.get("targetUri") or each["uri"]),
            (each.get("targetSelectionRange") or each["range"])["start"]["line"] + 1,
        )
        for each in ([value] if isinstance(value, dict) else value or [])
    ]


def hover_text(value: Any) -> str:
    contents = (value or {}).get("contents") or []
    parts = contents if isinstance(contents, list) else [contents]
    text = "\n\n".join(part if isinstance(part, str) else part["value"] for part in parts)
    return re.sub(r"!\[[^]\n]{0,100}\]\(data:[^)]*\)", "", text).strip()  # icons cost hundreds of tokens


def _knows_only_open_files(server: Server, target: Target) -> bool:
    root, needs = server.launch.root, server.launch.language.needs
    folders = [folder for folder in target.path.parents if folder.is_relative_to(root)]
    return bool(needs) and not any((folder / name).exists() for folder in folders for name in needs)


async def _open(server: Server, paths: list[Path]) -> None:
    unopened = [path for path in paths if path not in server.documents.open]
    await server.documents.load(paths)
    if server.launch.language.needs:  # such a server answers from what it has parsed so far
        for path in server.documents.open.keys() & unopened:
            await server.connection.request("textDocument/documentSymbol", identified(path))
