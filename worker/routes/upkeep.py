from vamp.protocol.requests import Prune
from vamp.worker.routes.table import Connection, route
from vamp.worker.upkeep import prune_stores


@route
async def prune(request: Prune, connection: Connection) -> int:
    return await prune_stores(connection.sessions, dry_run=request.dry_run)
