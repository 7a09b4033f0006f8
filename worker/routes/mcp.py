"""Requests about MCP servers."""

from pathlib import Path
from typing import Any

from vamp.activities.tools.mcp.check import check_servers
from vamp.activities.tools.mcp.servers import Servers
from vamp.protocol.mcp import CheckServers
from vamp.worker.server import Connection, route


@route
async def mcp_check(request: CheckServers, connection: Connection) -> list[dict[str, Any]]:
    return await check_servers(connection.sessions.host.warm[Servers], Path(request.cwd), request.env)
