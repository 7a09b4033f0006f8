"""Requests about MCP servers."""

from pathlib import Path

from vamp.activities.tools.mcp.check import check_servers
from vamp.activities.tools.mcp.offers import list_offers
from vamp.protocol.mcp import CheckServers, ServerCheck
from vamp.protocol.offers import ListOffers, Offer
from vamp.worker.routes.about import foreseen
from vamp.worker.routes.table import Connection, route


@route
async def mcp_check(request: CheckServers, connection: Connection) -> list[ServerCheck]:
    return await check_servers(connection.sessions.host.mcp.servers, Path(request.cwd), request.env)


@route
async def mcp_offers(request: ListOffers, connection: Connection) -> list[Offer]:
    session = await foreseen(request, connection)
    return await list_offers(session.host.mcp.servers, session.site, wait=request.wait)
