"""What servers offer to the user rather than to the model: resources and prompts."""

import asyncio
from contextlib import suppress

from vamp.activities.base.results import ToolError
from vamp.activities.base.site import Site
from vamp.activities.tools.mcp import catalog
from vamp.activities.tools.mcp.servers import Servers
from vamp.protocol.errors import UsageError
from vamp.protocol.offers import Offer
from vamp.settings.mcp.config import Entry, enabled_servers

TYPING_SECONDS = 0.3  # for which a server may hold up a completion


async def list_offers(servers: Servers, site: Site, *, wait: bool) -> list[Offer]:
    """Of the servers that answer in time. Without `wait`, one that has failed is not started again."""

    async def of(entry: Entry) -> list[Offer]:
        with suppress(UsageError, ToolError, TimeoutError):
            server = catalog.server_of(servers, site, entry)
            if wait or not server.failure:
                return await asyncio.wait_for(server.offers(), catalog.PATIENCE_SECONDS if wait else TYPING_SECONDS)
        return []

    found = await asyncio.gather(*map(of, enabled_servers(site.home, site.project).values()))
    return [offer for offers in found for offer in offers]
