"""The hooks that belong to no call, and the checkpoint of a new turn. The workflow says when each is due."""

import logging
from typing import Any

from vamp.activities.steps.hooks import load_hooks, run_hooks
from vamp.activities.steps.renewal import renew_cache
from vamp.activities.steps.session import Session
from vamp.activities.tools.lsp.edits import has_unseen
from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.errors import VampError
from vamp.protocol.steps import Occasion, Outcome, Trigger
from vamp.protocol.views import approval_of, last_answer, turn_starts


def wanted(session: Session) -> list[Occasion]:
    """The occasions on which this session has something to do."""
    tree = session.log.tree
    hooked: list[Occasion] = ["on_approval"] if tree.start.parent else ["on_approval", "on_turn_end"]
    if not (tree.start.parent or tree.spent.steps or session.operation("start").recall("over")):
        hooked.append("on_session_start")
    try:
        events = {hook.event for hook in load_hooks(session.site)}
        hooked = [occasion for occasion in hooked if occasion in events]
    except VampError, OSError:
        pass  # whoever runs them reports the mistake
    if has_unseen(session.host.language_servers, session.id):
        hooked.append("problems")
    return hooked if tree.start.parent else [*hooked, "checkpoint"]


async def on_session_start(session: Session) -> None:
    operation = session.operation("start")
    said = (await run_hooks(session, operation, "on_session_start", {})).output
    reminder = e.Reminder(source="hook", content=said)
    if said and all(event.data != reminder for event in session.events):
        await session.record(reminder)
    operation.note("over", True, sync=False)


async def run_trigger(session: Session, trigger: Trigger) -> Outcome:
    """Each hook's journal keeps it to one run, however often this is entered."""
    try:
        if trigger.occasion == "on_approval":
            await _on_approval(session, trigger.about)
        elif trigger.occasion == "on_turn_end":
            await _on_turn_end(session, trigger.about)
        elif trigger.occasion == "keep_cache":
            await renew_cache(session, trigger.about)
        elif [event.uuid for event in turn_starts(session.events)[-1:]] == [trigger.about]:  # or files have moved on
            await session.turns.begin(trigger.about)
    except (VampError, OSError) as error:
        session.notice(f"Could not run {trigger.occasion}: {error}")
    except Exception:  # a retry would only meet the same bug, unseen
        logging.getLogger(__name__).exception("%s failed", trigger.occasion)
    return Outcome()


async def _on_approval(session: Session, approval: str) -> None:
    for event in reversed(session.log.tree.events):
        if isinstance(request := event.data, e.InterruptRequest) and request.id == approval:
            payload: dict[str, Any] = dict(approval_of(session.id, request))
            await run_hooks(session, session.operation(event.uuid), "on_approval", payload, request.payload.tool)
            return


async def _on_turn_end(session: Session, turn: str) -> None:
    """The next turn may have begun."""
    tree = session.log.tree
    if end := tree.by_uuid.get(stable_id(turn, "end")):
        payload = end.data.model_dump() | {"answer": last_answer(tree.path_to(end.uuid))}
        await run_hooks(session, session.operation(end.uuid), "on_turn_end", payload)
