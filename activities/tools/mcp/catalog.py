"""Which tools a session has from its servers. It is settled when a turn starts, and outlasts the worker."""

import asyncio
from contextlib import suppress

from vamp.activities.steps.session import Session
from vamp.activities.tools.mcp.launch import Launch
from vamp.activities.tools.mcp.servers import Server, Servers
from vamp.activities.tools.mcp.specs import Spec
from vamp.protocol.base import Model
from vamp.protocol.errors import UsageError
from vamp.settings.home import write_private
from vamp.settings.mcp.config import Entry
from vamp.settings.mistakes import printable

PATIENCE_SECONDS = 15  # how long servers may hold up a turn


class Catalog(Model):
    turn: str | None = None
    specs: dict[str, list[Spec]] = {}  # by the digest of the server's entry


async def settle(session: Session, entries: list[Entry]) -> Catalog:
    """A server that is down keeps the tools that it had, since a new tool set costs the prompt cache."""
    file, before = session.data / "mcp.json", Catalog()
    with suppress(OSError, ValueError):
        before = Catalog.model_validate_json(file.read_bytes())
    turn = session.state.turn.id if session.state.turn else None
    if turn and turn == before.turn:
        return before
    found = await asyncio.gather(*(_specs(session, entry, before.specs.get(entry.digest)) for entry in entries))
    catalog = Catalog(turn=turn, specs={entry.digest: specs for entry, specs in zip(entries, found, strict=True)})
    if turn:
        with suppress(OSError):  # the session log reports a full disk
            write_private(file, catalog.model_dump_json().encode())
    return catalog


def server_of(session: Session, entry: Entry) -> Server:
    return session.warm[Servers].get(Launch.of(session.home, entry, session.workspace, session.env))


async def _specs(session: Session, entry: Entry, before: list[Spec] | None) -> list[Spec]:
    def tell(text: str) -> None:
        session.notice(printable(f"MCP server `{entry.name}`: {text.rstrip('.')}."))

    try:
        server = server_of(session, entry)
    except UsageError as error:
        tell(str(error))
        return before or []
    if server.slow or (before and not server.connection):
        server.start()
    else:
        try:
            await asyncio.wait_for(server.update(), PATIENCE_SECONDS)
        except TimeoutError:
            server.slow = not server.connection
    if server.failure and not server.connection:
        tell(f"not started, as {server.failure}")
    elif server.slow:
        tell("it has not answered yet. Once it does, its tools come with your next message")
    for warning in server.warnings:
        tell(warning)
    return (before or []) if server.specs is None else server.specs
