"""Asks a server about one symbol."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from vamp.activities.lsp.documents import identified, path_of
from vamp.activities.lsp.source import Place
from vamp.activities.lsp.symbols import files_with
from vamp.activities.session import Session

if TYPE_CHECKING:
    from vamp.activities.lsp.server import Server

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


async def settle(server: "Server") -> list[str]:
    """Waits for the server's indexing, and gives a caveat if that goes on."""
    if await server.until(lambda: not server.busy, INDEXING_SECONDS * server.patient):
        return []
    server.patient = False
    return [f"{server.name} is still indexing, so this may be incomplete."]


async def ask(session: Session, server: "Server", method: Method, target: Target) -> Answer:
    caveats = [] if method == "hover" else await _open_mentions(session, server, target)
    server.documents.put(target.path, target.text)
    context = {"context": {"includeDeclaration": True}} if method == "references" else {}
    value = None
    for column in target.columns:
        params = identified(target.path) | {"position": {"line": target.line - 1, "character": column}} | context
        value = await server.connection.request(f"textDocument/{method}", params)
        if server.busy:  # work that the request set off shows only now
            caveats += await settle(server)
            value = await server.connection.request(f"textDocument/{method}", params)
        if hover_text(value) if method == "hover" else value:
            break
    return Answer(value, list(dict.fromkeys(caveats)))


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
    return "\n\n".join(part if isinstance(part, str) else part["value"] for part in parts).strip()


async def _open_mentions(session: Session, server: "Server", target: Target) -> list[str]:
    """With no project file, some servers know only the open files, and would give a part for the whole."""
    root, needs = server.launch.root, server.launch.language.needs
    folders = [folder for folder in target.path.parents if folder.is_relative_to(root)]
    if not needs or any((folder / name).exists() for folder in folders for name in needs):
        return []
    paths = await files_with(session, root, target.name, target.path)
    unopened = [path for path in paths[:MOST_OPENED] if path not in server.documents.open]
    await server.documents.load(paths[:MOST_OPENED])
    for path in server.documents.open.keys() & unopened:
        await server.connection.request("textDocument/documentSymbol", identified(path))  # waits until it is parsed
    if len(paths) > MOST_OPENED:
        return [f"There is no {needs[0]}, so only {MOST_OPENED} of the {len(paths)} files with this name were read."]
    return []
