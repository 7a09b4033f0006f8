"""Asks a server about one symbol."""

import re
from collections.abc import Awaitable, Callable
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

Method = Literal["definition", "references", "hover"]


@dataclass(frozen=True)
class Target:
    path: Path
    text: str
    name: str
    line: int
    columns: list[int]  # the name may be on its line more than once, as in a string and in code


@dataclass(frozen=True)
class Answer:
    value: Any
    caveats: list[str]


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
    if method != "hover":
        await _open_mentions(workspace, server, target)
    server.documents.put(target.path, target.text)
    value, caveats = await settled(server, lambda: _first_answer(server, method, target))
    return Answer(value, caveats)


async def _first_answer(server: Server, method: Method, target: Target) -> Any:
    context = {"context": {"includeDeclaration": True}} if method == "references" else {}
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


async def _open_mentions(workspace: Workspace, server: Server, target: Target) -> None:
    """With no project file, some servers know only the open files. So this opens those with the name."""
    root, needs = server.launch.root, server.launch.language.needs
    folders = [folder for folder in target.path.parents if folder.is_relative_to(root)]
    if not needs or any((folder / name).exists() for folder in folders for name in needs):
        return
    paths = (await files_with(workspace, root, target.name, target.path))[:MOST_OPENED]
    unopened = [path for path in paths if path not in server.documents.open]
    await server.documents.load(paths)
    for path in server.documents.open.keys() & unopened:
        await server.connection.request("textDocument/documentSymbol", identified(path))  # waits until it is parsed
