import asyncio
from pathlib import Path

from vamp.activities.base.log.session_log import SessionLog
from vamp.protocol import events as e
from vamp.protocol import requests, signals
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.listings import Approval
from vamp.protocol.views import approval_of
from vamp.records.sessions import lineage, list_sessions, pick
from vamp.worker.opening import folder_is_gone
from vamp.worker.routes.table import Connection, route
from vamp.worker.sessions import Sessions


@route
async def answer(request: requests.Answer, connection: Connection) -> Approval:
    sessions = connection.sessions
    log, id = await _find(sessions, request)
    if request.approved and not Path(log.tree.state.options.cwd).is_dir():
        raise folder_is_gone(log)
    signal = signals.Answer(
        id=request.id,
        session=log.session,
        approval=id,
        approved=request.approved,
        reason=request.reason,
        always=request.always,
    )
    sessions.host.hold.release(log.session)
    await sessions.deliver(log, signal)
    said = [event.data for event in log.tree.events if getattr(event.data, "id", None) == id]
    match said:
        case [e.InterruptRequest() as asked, e.InterruptResponse(answer=request.id)]:
            return approval_of(log.session, asked)
        case [_, e.InterruptResponse(approved=approved)]:
            raise VampError(f"Approval {id} was already answered: it was {'approved' if approved else 'denied'}.")
    raise VampError(f"Approval {id} is no longer pending: its turn was stopped.")


async def _find(sessions: Sessions, request: requests.Answer) -> tuple[SessionLog, str]:
    """Also finds what has been answered lately, so that the second of two answers is told what happened."""
    for log in sessions.host.logs.recent():
        for event in reversed(log.tree.events):  # a client sends its request again if the connection broke
            if isinstance(event.data, e.InterruptResponse) and event.data.answer == request.id:
                return log, event.data.id
    summaries = {summary["id"]: summary for summary in await asyncio.to_thread(list_sessions, sessions.home)}
    owners = {approval["id"]: id for id, summary in summaries.items() if (approval := summary["approval"])}
    answered = {
        event.data.id: log.session
        for log in sessions.host.logs.recent()
        for event in log.tree.events
        if isinstance(event.data, e.InterruptRequest) and event.data.id == request.approval
    }
    waiting = {id for id, summary in summaries.items() if summary["status"] == "waiting"}
    candidates = {*owners, *answered, *waiting}
    if not any(each.startswith(request.approval.lower()) for each in candidates):
        candidates = set(summaries)
    id = pick(request.approval, candidates, "pending approval or session", "vamp approvals")
    if id in summaries:
        pending = [approval for approval, owner in owners.items() if id in lineage(owner, summaries)]
        if not pending:
            raise VampError(f"Session {id} has no pending approval. It may have been answered already.")
        if len(pending) > 1:
            raise UsageError(f"Session {id} has several pending approvals: {', '.join(pending)}. Name one.")
        id = pending[0]
    return await sessions.find((owners | answered)[id]), id
