"""Records the events that the workflow itself decides on."""

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.family import show_steps_to_parent
from vamp.activities.steps.host import Host
from vamp.protocol import events as e
from vamp.protocol.steps import Outcome, Record


async def record(host: Host, log: SessionLog, branch: int, action: Record) -> Outcome:
    """A branch that is not current records nothing: the service sends its messages again, to the one that is."""
    if action.drafts and (log.tree.current == branch if log.tree.events else action.drafts[0].type == "session_start"):
        await log.append(branch, *action.drafts)
    return Outcome()


def show_progress(host: Host, log: SessionLog, events: list[e.Event]) -> None:
    said = [event.data for event in events if not isinstance(event.data, e.ToolResult)]  # its reads may be over
    if said and isinstance(last := said[-1], e.AssistantMessage) and last.tool_calls:
        show_steps_to_parent(host.session(log), last.tool_calls)
