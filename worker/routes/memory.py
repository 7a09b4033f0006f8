"""Requests that need an embedding model."""

from vamp.activities.tools.memory.search import search
from vamp.protocol.memory import Matches, SearchMemories
from vamp.worker.routes.about import foreseen
from vamp.worker.routes.table import Connection, route

SEARCH_SECONDS = 30  # a person who asks can wait for a download


@route
async def search_memories(request: SearchMemories, connection: Connection) -> Matches:
    found = await search((await foreseen(request, connection)).library, request.query, SEARCH_SECONDS)
    return {"numbers": [memory.number for memory in found.memories], "keywords_only": found.keywords_only}
