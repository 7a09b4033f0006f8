"""What is asked of a session between turns: forks, switches, compaction, undo, `!command`."""

import os
from collections.abc import Callable
from typing import Any

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.moves import unasked_in_undo
from vamp.protocol import events as e
from vamp.protocol import requests as r
from vamp.protocol import signals as s
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.flags import Flags
from vamp.protocol.replies import Forked
from vamp.protocol.views import branches_of, turn_starts, user_messages
from vamp.worker.routes.table import Connection, route
from vamp.worker.routes.turns import apply_flags, log_for
from vamp.worker.sessions import Sessions


@route
async def fork(request: r.Fork, connection: Connection) -> Forked:
    sessions = connection.sessions
    log = await sessions.find(request.session)
    done = log.tree.by_uuid.get(request.id)
    path = log.tree.path_to(done.data.from_head) if done and isinstance(done.data, e.Fork) else log.tree.path()
    messages = user_messages(path)
    if not 1 <= request.at <= len(messages):
        raise UsageError(f"There is no message {request.at}: this branch has {len(messages)} from the user.")
    event, message = messages[request.at - 1]
    fields = {"message": event.uuid, "files": request.files, "worktree": request.worktree}
    await run(sessions, log, request, s.Fork, **fields)
    made = await sessions.host.logs.open(request.id) if request.worktree else log
    report = "" if request.worktree else _data(log, request, e.Fork).report
    cwd = made.tree.state.options.cwd
    return Forked(session=made.session, branch=made.tree.current, cwd=cwd, text=message.content, report=report)


@route
async def switch(request: r.Switch, connection: Connection) -> r.Accepted:
    log = await connection.sessions.find(request.session)
    seq, rows = log.tree.seq, {row["number"]: row for row in branches_of(log.tree)}
    if request.branch not in rows and request.id not in log.tree.by_uuid:
        raise UsageError(f"There is no branch {request.branch}: the session has {len(rows)}.")
    if (row := rows.get(request.branch)) and row["undone"]:
        fields = {"message": row["leaf"], "after": True, "files": request.files, "worktree": False}
        await run(connection.sessions, log, request, s.Fork, **fields)
    else:
        await run(connection.sessions, log, request, s.Switch, branch=request.branch, files=request.files)
    done = log.tree.by_uuid[request.id].data
    assert isinstance(done, e.Fork | e.BranchSwitch)
    return r.Accepted(session=log.session, seq=seq, notices=done.report.splitlines())


@route
async def compact(request: r.Compact, connection: Connection) -> e.Compaction:
    log = await connection.sessions.find(request.session)
    await run(connection.sessions, log, request, s.Compact, keep=request.keep, focus=request.focus)
    return _data(log, request, e.Compaction)


@route
async def undo(request: r.Undo, connection: Connection) -> str:
    log = await connection.sessions.find(request.session)
    if request.id not in log.tree.by_uuid:
        spared = [os.path.join(os.path.realpath(folder), name) for folder, name in map(os.path.split, request.keep)]
        message = _turn_of(log, request.to)
        await run(connection.sessions, log, request, s.Rewind, kind="undo", message=message, spared=spared)
    return _data(log, request, e.Undo).report


@route
async def preview_undo(request: r.PreviewUndo, connection: Connection) -> list[str]:
    sessions = connection.sessions
    log = await sessions.find(request.session)
    async with sessions.lock(log.session):
        if sessions.is_busy(log):  # the undo itself will be refused
            return []
        return await unasked_in_undo(sessions.host.session(log), _turn_of(log, request.to))


def _turn_of(log: SessionLog, number: int | None) -> str | None:
    if number is None:
        return None
    messages = [event.uuid for event, _ in user_messages(log.tree.path())]
    if not 1 <= number <= len(messages):
        raise UsageError(f"There is no message {number}: this branch has {len(messages)} from the user.")
    starts = {event.uuid for event in turn_starts(log.tree.path())}
    if (first := max(place for place in range(1, number + 1) if messages[place - 1] in starts)) != number:
        raise UsageError(f"Message {number} came during a turn, and files go back by whole turns. Rewind to {first}.")
    return messages[number - 1]


@route
async def redo(request: r.Redo, connection: Connection) -> str:
    log = await connection.sessions.find(request.session)
    await run(connection.sessions, log, request, s.Rewind, kind="redo")
    return _data(log, request, e.Redo).report


@route
async def shell(request: r.Shell, connection: Connection) -> str:
    log = await log_for(connection.sessions, request.session, new=request.new)
    if not connection.sessions.is_busy(log):
        await apply_flags(connection.sessions, log, request, request.flags)
    await run(connection.sessions, log, request, s.Shell, command=request.command)
    return _data(log, request, e.Reminder).shown


@route
async def diff(request: r.Diff, connection: Connection) -> str:
    session = connection.sessions.host.session(await connection.sessions.find(request.session))
    return await session.turns.diff([event.uuid for event in turn_starts(session.events)])


async def run(
    sessions: Sessions,
    log: SessionLog,
    request: r.Request,
    kind: Callable[..., s.Errand],
    /,
    **fields: Any,
) -> None:
    """Returns when the errand has made its event, or the session that it forks into a worktree."""
    made = await sessions.host.logs.open(request.id) if fields.get("worktree") else None

    def is_done() -> bool:
        return bool(made.tree.events) if made else request.id in log.tree.by_uuid

    async with sessions.lock(log.session):
        if is_done():
            return
        if not log.tree.events:
            raise UsageError("The session has been deleted.")
        if sessions.is_busy(log):
            raise VampError(f"A turn is running. Wait for it to end, or stop it with `vamp stop {log.session}`.")
        await apply_flags(sessions, log, request, Flags())
        errand = kind(id=request.id, session=log.session, seq=log.tree.seq, **fields)
        if refusal := await sessions.run_errand(log, errand):
            raise VampError(refusal.reason, refusal.status)
        if not is_done():
            raise VampError("The session changed meanwhile. Try again.")


def _data[D: e.Data](log: SessionLog, request: r.Request, kind: type[D]) -> D:
    data = log.tree.by_uuid[request.id].data
    assert isinstance(data, kind)
    return data
