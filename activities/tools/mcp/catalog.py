"""Which tools a session has from its servers. It is settled when a turn starts, and outlasts the worker."""

import asyncio
from contextlib import suppress

from vamp.activities.base.site import Site
from vamp.activities.tools.mcp.launch import Launch
from vamp.activities.tools.mcp.servers import Server, Servers
from vamp.activities.tools.mcp.specs import Spec
from vamp.activities.tools.tool import Situation
from vamp.protocol.base import Model
from vamp.protocol.errors import UsageError
from vamp.settings.home import write_private
from vamp.settings.mcp.config import Entry
from vamp.settings.mistakes import printable

PATIENCE_SECONDS = 15  # how long servers may hold up a turn


class Catalog(Model):
    turn: str | None = None
    specs: dict[str, list[Spec]] = {}  # by the digest of the server's entry
    instructions: dict[str, str] = {}


async def settle(servers: Servers, situation: Situation, entries: list[Entry]) -> Catalog:
    """A server that is down keeps the tools that it had, since a new tool set costs the prompt cache."""
    file, before = situation.site.data / "mcp.json", Catalog()
    with suppress(OSError, ValueError):
        before = Catalog.model_validate_json(file.read_bytes())
    turn = situation.turn
    if turn and turn == before.turn:
        return before
    found = await asyncio.gather(*(_specs(servers, situation, entry, before) for entry in entries))
    catalog = Catalog(turn=turn)
    for entry, (specs, instructions) in zip(entries, found, strict=True):
        catalog.specs[entry.digest], catalog.instructions[entry.digest] = specs, instructions
    if turn:
        with suppress(OSError):  # the session log reports a full disk
            write_private(file, catalog.model_dump_json().encode())
    return catalog


def server_of(servers: Servers, site: Site, entry: Entry) -> Server:
    return servers.get(Launch.of(site.home, entry, site.workspace, site.env))


async def _specs(servers: Servers, situation: Situation, entry: Entry, catalog: Catalog) -> tuple[list[Spec], str]:
    """A server's tools, and what it tells the model about them."""
    before = catalog.specs.get(entry.digest, []), catalog.instructions.get(entry.digest, "")

    def tell(text: str) -> None:
        situation.notice(printable(f"MCP server `{entry.name}`: {text.rstrip('.')}."))

    try:
        server = server_of(servers, situation.site, entry)
    except UsageError as error:
        tell(str(error))
        return before
    if server.slow or (before[0] and not server.connection):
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
    return before if server.specs is None else (server.specs, server.instructions)
