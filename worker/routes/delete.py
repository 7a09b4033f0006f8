import asyncio
import shutil

from vamp.activities.checkpoints.turns import forget
from vamp.activities.sandbox.commands import discard_sandboxes, stop_commands
from vamp.protocol.requests import Delete
from vamp.store.sessions import list_sessions
from vamp.worker.server import Connection, route
from vamp.worker.sessions import Sessions


@route
async def delete(request: Delete, connection: Connection) -> str:
    """A worktree stays: it may hold work that is nowhere else."""
    log = await connection.sessions.find(request.session)
    async with connection.sessions.lock(log.session):
        await connection.sessions.stop(log.session)
        await erase(connection.sessions, log.session)
    return log.session


async def erase(sessions: Sessions, id: str) -> None:
    """The session's file goes last, so that a deletion that was cut short can be asked for again."""
    home = sessions.home
    for child in [summary["id"] for summary in list_sessions(home) if summary["parent"] == id]:
        await erase(sessions, child)
    log = await sessions.host.logs.open(id)
    if log.tree.events:
        session = sessions.host.session(log)
        await stop_commands(session)
        await discard_sandboxes(session)
        await forget(session)
    for signal in sessions.outbox.of(id):
        sessions.outbox.remove(signal)
    await sessions.workflows.delete(id)
    await asyncio.to_thread(shutil.rmtree, home.session_data(id), ignore_errors=True)
    for file in (home.index / f"{id}.json", home.session_file(id).with_suffix(".head"), home.session_file(id)):
        file.unlink(missing_ok=True)
    sessions.host.logs.forget(id)
    sessions.set_environment(id, {})
