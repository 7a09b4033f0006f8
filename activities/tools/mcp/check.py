"""Starts a folder's servers and says how each one is."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from vamp.activities.tools.mcp import catalog
from vamp.activities.tools.mcp.launch import Launch
from vamp.activities.tools.mcp.servers import Servers
from vamp.activities.tools.mcp.specs import tool_name
from vamp.protocol.errors import UsageError
from vamp.protocol.mcp import ServerCheck
from vamp.settings.mcp.config import Entry, load_servers


async def check_servers(servers: Servers, folder: Path, env: Mapping[str, str]) -> list[ServerCheck]:
    async def check(entry: Entry) -> ServerCheck:
        row = ServerCheck(
            name=entry.name, file=str(entry.file), target=entry.target, tools=[], problems=[], status="disabled"
        )
        if entry.config.disabled:
            return row
        try:
            server = servers.get(Launch.of(servers.home, entry, folder, env))
            await asyncio.wait_for(server.update(), catalog.PATIENCE_SECONDS)
        except UsageError as error:
            return row | {"status": "failed", "problems": [str(error)]}
        except TimeoutError:
            return row | {"status": "starting", "problems": ["it has not answered yet"]}
        if not server.connection:
            return row | {"status": "failed", "problems": [server.failure]}
        names = [tool_name(entry.name, spec.name) for spec in server.specs or []]
        return row | {"status": "ready", "tools": names, "problems": server.warnings}

    entries, _ = load_servers(servers.home, folder)
    return await asyncio.gather(*map(check, entries.values()))
