"""What races and schedules share: the checks of their task, and keeping their workflows alive."""

from datetime import timedelta

from temporalio.common import WorkflowIDConflictPolicy

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.guards import check_settings
from vamp.activities.steps.session import Session
from vamp.activities.workspace.git.calls import user_git
from vamp.protocol.batches import Batch, Ticket
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Flags
from vamp.protocol.requests import Request
from vamp.protocol.steps import WORKFLOW_TASK_SECONDS
from vamp.settings.trust import trust_notices
from vamp.worker.opening import check_folder, check_models, foresee, model_notices
from vamp.worker.sessions import Sessions, is_session_id
from vamp.worker.workflows import patiently


async def vet(sessions: Sessions, request: Request, prompt: str, flags: Flags) -> Session:
    """A session as an attempt's would be. Raises now for what would fail later, with nobody watching."""
    if not is_session_id(request.id):
        raise UsageError("The request's id must be a UUID.")
    if not prompt.strip():
        raise UsageError("The prompt is empty.")
    if "until" in flags and not flags["until"].strip():
        raise UsageError("--until is empty. Give it a command, such as `pytest -q`.")
    if flags.get("mode") == "plan":
        raise UsageError("--plan has no use here: your files stay as they are until you take the result.")
    session = foresee(sessions, SessionLog(sessions.home, request.id), request, flags)
    check_folder(session)
    await user_git(session.site.workspace, session.env)
    check_models(session)
    check_settings(session.site, session.notice)
    return session


def notices_for(session: Session) -> list[str]:
    return [*model_notices(session), *trust_notices(session.home, session.site.project)]


async def launch(sessions: Sessions, batch: Batch) -> None:
    await patiently(
        lambda: sessions.workflows.client.start_workflow(
            batch.kind,
            Ticket(id=batch.schedule or batch.id),
            id=batch.workflow,
            task_queue=sessions.workflows.task_queue,
            task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
    )


async def revive(sessions: Sessions, batch: Batch) -> None:
    """Starts its workflow if that is lost, and has an activity that a dead worker held tried again."""
    ledger = sessions.host.ledger
    if ledger.in_flight[batch.id]:
        return
    lost = await sessions.workflows.activities_in_flight(batch.workflow, batch.kind)
    if ledger.in_flight[batch.id] or batch.ended:
        return
    if lost is None:
        await launch(sessions, batch)
    for activity in lost or []:
        await sessions.workflows.retry_now(batch.workflow, activity)
