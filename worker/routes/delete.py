import asyncio
import shutil

from vamp.protocol.events import SessionEnd
from vamp.protocol.listings import Summary
from vamp.protocol.requests import Delete
from vamp.protocol.tree import Tree
from vamp.records.sessions import list_sessions
from vamp.settings.home import write_private
from vamp.worker.routes.table import Connection, route
from vamp.worker.routes.turns import halt
from vamp.worker.sessions import Sessions


@route
async def delete(request: Delete, connection: Connection) -> str:
    """A worktree stays: it may hold work that is nowhere else."""
    log = await connection.sessions.find(request.session)
    await halt(connection.sessions, log)
    async with connection.sessions.lock(log.session):
        await connection.sessions.stop(log.session)  # one may have started meanwhile
        summaries = await asyncio.to_thread(list_sessions, connection.sessions.home)
        await erase(connection.sessions, log.session, summaries)
    return log.session


async def erase(sessions: Sessions, id: str, summaries: list[Summary]) -> None:
    """The session's file goes last, so that a deletion that was cut short can be asked for again."""
    home = sessions.home
    for child in [summary["id"] for summary in summaries if summary["parent"] == id]:
        await erase(sessions, child, summaries)
    log = await sessions.host.logs.open(id)
    if log.tree.events:
        session = sessions.host.session(log)
        await sessions.host.sandboxes.discard(session.site)
        await session.turns.forget()
        await session.record(SessionEnd(reason="The session was deleted."))  # for those who follow it
    for signal in sessions.outbox.of(id):
        sessions.outbox.remove(signal)
    await sessions.workflows.delete(id)
    await asyncio.to_thread(shutil.rmtree, home.session_data(id), ignore_errors=True)
    write_private(sessions.tombstone(id), b"")
    for file in (home.index / f"{id}.json", home.session_file(id).with_suffix(".head"), home.session_file(id)):
        file.unlink(missing_ok=True)
    log.tree = Tree()
    log.touch()
    sessions.host.logs.forget(id)
    sessions.set_environment(id, {})
