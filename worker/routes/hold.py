from vamp.protocol.requests import Release
from vamp.worker.routes.table import Connection, route


@route
async def release(request: Release, connection: Connection) -> bool:
    hold = connection.sessions.host.hold
    hold.drop(held := set(hold.held))
    return bool(held)
