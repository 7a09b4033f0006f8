"""Records the events that the workflow itself decides on, and tells hooks of those that people wait for."""

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.checkpoints import begin_turn
from vamp.activities.steps.family import show_steps_to_parent
from vamp.activities.steps.hooks import run_hooks
from vamp.activities.steps.host import Host
from vamp.protocol import events as e
from vamp.protocol.steps import Outcome, Record
from vamp.protocol.views import approval_of, last_answer


async def record(host: Host, log: SessionLog, branch: int, action: Record) -> Outcome:
    """A branch that is not current records nothing: the service sends its messages again, to the one that is."""
    if action.drafts and (log.tree.current == branch if log.tree.events else action.drafts[0].type == "session_start"):
        await log.append(branch, *action.drafts)
    return Outcome()


def announce(host: Host, log: SessionLog, events: list[e.Event]) -> None:
    """Also called for events that were recorded just before a crash. Each hook's journal keeps it to one run."""
    if not events:
        return
    last, session = events[-1], host.session(log)
    match last.data:
        case e.InterruptRequest() as request:
            payload = dict(approval_of(session.id, request))
            hook = run_hooks(session, session.operation(last.uuid), "on_approval", payload, request.payload.tool)
            host.running.in_background(hook)
        case e.AssistantMessage(tool_calls=calls) if calls:
            show_steps_to_parent(session, calls)
        case e.TurnEnd() as end if not log.tree.start.parent:
            payload = end.model_dump() | {"answer": last_answer(session.events)}
            host.running.in_background(run_hooks(session, session.operation(last.uuid), "on_turn_end", payload))
        case _ if (
            (turn := session.state.turn) and turn.id in {each.uuid for each in events} and not log.tree.start.parent
        ):
            host.running.in_background(begin_turn(session, turn.id))
