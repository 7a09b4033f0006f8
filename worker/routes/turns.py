"""Starting, steering, following and stopping turns."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.family import live_children
from vamp.activities.steps.guards import check_settings
from vamp.activities.steps.masking import attach_masked, expand_masked
from vamp.activities.steps.session import Session
from vamp.activities.tools.registry import builtin_tools, label
from vamp.protocol import events as e
from vamp.protocol import requests as r
from vamp.protocol import signals
from vamp.protocol.base import stable_id
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.flags import Flags
from vamp.protocol.live import Recorded
from vamp.protocol.parts import ToolCall
from vamp.protocol.state import State
from vamp.settings.home import private_dir
from vamp.worker.opening import check_models, foresee, model_notices, settings_for
from vamp.worker.routes.table import Connection, route
from vamp.worker.sessions import Sessions, is_session_id


@route
async def send(request: r.Send, connection: Connection) -> r.Accepted:
    if not (request.text.strip() or request.piped.strip() or request.images):
        raise UsageError("The prompt is empty.")

    async def message(session: Session) -> list[e.Draft]:
        text, pictured = await expand_masked(session, request.text)
        # Only what the user has typed attaches anything: a server's text may name any file.
        attachments, images = await attach_masked(session, request.text, request.images)
        images = pictured + images
        content, mode = "\n\n".join(filter(None, (text, request.piped))), session.state.progress.mode
        return [
            e.Draft.of(request.id, e.UserMessage(content=content, mode=mode, attachments=attachments, images=images))
        ]

    return await post(connection.sessions, request, message)


@route
async def spawn(request: r.Spawn, connection: Connection) -> r.Accepted:
    if not request.task.strip():
        raise UsageError("Say what the sub-agent is to do.")

    async def message_and_call(session: Session) -> list[e.Draft]:
        if connection.sessions.is_busy(session.log):
            raise VampError("A turn is running. Wait for it to end, or stop it.")
        call = ToolCall(id=f"spawn_{request.id[-12:]}", name="spawn_agent", args={"task": request.task})
        label(call, builtin_tools())
        asked = e.UserMessage(content=f"Have a sub-agent do this: {request.task}", mode=session.state.progress.mode)
        made_up = e.AssistantMessage(model="", tool_calls=[call])
        return [e.Draft.of(request.id, asked), e.Draft.of(stable_id(request.id, "call"), made_up)]

    return await post(connection.sessions, request, message_and_call)


async def post(
    sessions: Sessions, request: r.Send | r.Spawn, compose: Callable[[Session], Awaitable[list[e.Draft]]]
) -> r.Accepted:
    log = await log_for(sessions, request.session, new=request.new)
    async with sessions.lock(log.session):
        if not (request.new or log.tree.events):
            raise UsageError("The session has been deleted.")
        if sent := log.tree.by_uuid.get(request.id):
            return r.Accepted(session=log.session, seq=0 if request.new else sent.seq - 1)
        seq, busy = _resume_point(log), sessions.is_busy(log)
        session = foresee(sessions, log, request, request.flags, starts_turn=not busy)
        check_models(session)
        check_settings(session.site, session.notice)
        if (sandbox := await session.sandbox.choice()).broken:
            raise UsageError(sandbox.why)
        if not (sandbox.confined or sandbox.requested):
            session.notice(sandbox.why)
        drafts = await compose(session)
        if log.tree.events:
            await put_in_force(sessions, session, request)
        else:
            sessions.set_environment(log.session, session.env)
            drafts = [*settings_for(session, request), *drafts]
        private_dir(session.site.data)
        sessions.host.hold.release(log.session)
        await sessions.send(log, signals.Message(id=request.id, session=log.session, drafts=drafts))
        notices = [*(model_notices(session) if request.new else []), *(each.text for each in log.feed.take_unseen())]
        await log.until(lambda: request.id in log.tree.by_uuid or log.tree.turn)
    return r.Accepted(session=log.session, seq=seq, notices=notices)


async def log_for(sessions: Sessions, session: str, *, new: bool) -> SessionLog:
    if new and not is_session_id(session):
        raise UsageError("A new session's id must be a UUID.")
    return await (sessions.host.logs.open(session) if new else sessions.find(session))


async def apply_flags(sessions: Sessions, log: SessionLog, request: r.Request, flags: Flags) -> Session:
    session = foresee(sessions, log, request, flags)
    if flags.get("model") or flags.get("tier"):
        check_models(session)
    await put_in_force(sessions, session, request)
    return session


async def put_in_force(sessions: Sessions, session: Session, request: r.Request) -> None:
    """Sub-agents that are running follow, so that they never have more rights than their parent."""
    sessions.set_environment(session.id, session.env)
    await sessions.configure(session.log, settings_for(session, request))
    shared = session.options.model_dump(include={"policy", "sandbox", "budget", "max_steps", "cwd"})
    for child in await live_children(sessions.host.session(session.log)):
        progress = child.state.progress.model_copy(update={"mode": "plan"} if session.planning else {})
        state = State(options=child.options.model_copy(update=shared), progress=progress)
        await put_in_force(sessions, replace(child, state=state, env=session.env), request)


@route
async def configure(request: r.Configure, connection: Connection) -> r.Accepted:
    log = await connection.sessions.find(request.session)
    seq = log.tree.seq
    async with connection.sessions.lock(log.session):
        await apply_flags(connection.sessions, log, request, request.flags)
    return r.Accepted(session=log.session, seq=seq)


@route
async def open_session(request: r.Open, connection: Connection) -> r.Accepted:
    sessions = connection.sessions
    log, notices = await sessions.find(request.session), []
    options = log.tree.state.options
    if request.move and not Path(options.cwd).is_dir():
        session = await apply_flags(sessions, log, request, Flags(policy=options.policy))
        notices.append(f"{options.cwd} is gone. The session now works in {session.site.workspace}.")
    if log.tree.state.turn:
        sessions.review(log)
        await sessions.revive(log)
    return r.Accepted(session=log.session, seq=_resume_point(log), notices=notices)


@route
async def follow(request: r.Follow, connection: Connection) -> None:
    sessions = connection.sessions
    log = await sessions.find(request.session)
    asking = await _approvals_below(sessions.host.session(log))
    with log.feed.follow() as updates:
        backlog = [Recorded(event=event) for event in (*log.tree.after(request.after), *asking)]
        await connection.send(*log.feed.take_unseen(), *backlog)  # a client may leave at the backlog's `turn_end`

        async def forward() -> None:
            with suppress(ConnectionError):
                while True:
                    await connection.send(await updates.get(), *(updates.get_nowait() for _ in range(updates.qsize())))

        forwarding = asyncio.create_task(forward())
        await connection.closed()
        forwarding.cancel()


@route
async def stop(request: r.Stop, connection: Connection) -> bool | None:
    return await halt(connection.sessions, await connection.sessions.find(request.session))


async def halt(sessions: Sessions, log: SessionLog) -> bool:
    if await sessions.stop(log.session):
        return True
    stopped = sessions.stop_compactions(log)
    await sessions.host.sandboxes.stop(sessions.host.session(log).site)  # background jobs outlive a turn
    return stopped


def _resume_point(log: SessionLog) -> int:
    """Before the pending approval, so that whoever follows from here sees it."""
    if (turn := log.tree.turn) and turn.approval:
        return _asked(log).seq - 1
    return log.tree.seq


def _asked(log: SessionLog) -> e.Event:
    return next(event for event in reversed(log.tree.events) if isinstance(event.data, e.InterruptRequest))


async def _approvals_below(session: Session) -> list[e.Event]:
    asking = []
    for child in await live_children(session):
        asking += await _approvals_below(child)
        if child.state.turn and child.state.turn.approval:
            asking.append(_asked(child.log))
    return asking
