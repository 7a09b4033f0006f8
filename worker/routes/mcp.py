"""Requests about MCP servers."""

from pathlib import Path

from vamp.activities.tools.mcp.check import check_servers
from vamp.protocol.mcp import CheckServers, ServerCheck
from vamp.worker.routes.table import Connection, route


@route
async def mcp_check(request: CheckServers, connection: Connection) -> list[ServerCheck]:
    return await check_servers(connection.sessions.host.mcp.servers, Path(request.cwd), request.env)
