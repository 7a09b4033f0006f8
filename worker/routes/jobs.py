from vamp.activities.sandbox.jobs import all_jobs
from vamp.protocol.jobs import ListJobs
from vamp.worker.routes.table import Connection, route


@route
async def jobs(request: ListJobs, connection: Connection) -> list[str]:
    log = await connection.sessions.find(request.session)
    started = all_jobs(connection.sessions.host.session(log).sandbox)
    return [id for id, job in started.items() if not await job.check()]
