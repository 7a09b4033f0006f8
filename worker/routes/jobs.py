import re

from vamp.activities.sandbox.jobs import find_job
from vamp.protocol.events import ToolResult
from vamp.protocol.jobs import ListJobs
from vamp.worker.routes.table import Connection, route

_STARTED = re.compile(r"Started job (\w+)")


@route
async def jobs(request: ListJobs, connection: Connection) -> list[str]:
    log = await connection.sessions.find(request.session)
    session = connection.sessions.host.session(log)
    results = (event.data for event in log.tree.events if isinstance(event.data, ToolResult))
    ids = [found[1] for result in results if (found := _STARTED.match(result.content))]
    return [id for id in ids if (job := find_job(session.sandbox, id)) and not await job.check()]
