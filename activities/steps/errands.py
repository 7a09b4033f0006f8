"""What the user asks for between turns. Each errand adds one event or, if it is refused, none."""

import logging
from contextlib import suppress

from vamp.activities.sandbox.commands import Command
from vamp.activities.steps.model import compact
from vamp.activities.steps.moves import fork, redo, switch, undo
from vamp.activities.steps.session import Session
from vamp.protocol import signals
from vamp.protocol.errors import VampError
from vamp.protocol.events import Draft, Reminder
from vamp.protocol.failures import ModelError
from vamp.protocol.steps import Outcome


async def run_errand(session: Session, errand: signals.Errand) -> Outcome:
    if refused := session.operation(errand.id).recall("refusal"):
        return Outcome(refusal=signals.Refusal.model_validate(refused))
    outcome = Outcome()
    if errand.is_stale(session.log.tree):
        return outcome
    try:
        match errand:
            case signals.Fork():
                outcome.child = await fork(session, errand)
            case signals.Switch():
                await switch(session, errand)
            case signals.Rewind(kind="undo"):
                await undo(session, errand)
            case signals.Rewind():
                await redo(session, errand.id)
            case signals.Compact():
                summary = await compact(session, errand.keep, errand.focus)
                await session.log.append(session.log.tree.current, Draft.of(errand.id, summary))
            case signals.Shell():
                await _shell(session, errand)
    except VampError as error:
        outcome.refusal = refuse(session, errand, signals.Refusal(reason=str(error), status=error.status))
    except Exception as error:
        if not isinstance(error, ModelError):
            logging.getLogger(__name__).exception("%s failed", errand.kind)
        outcome.refusal = refuse(session, errand, signals.Refusal(reason=f"Could not {errand.kind}: {error}"))
    return outcome


def refuse(session: Session, errand: signals.Errand, refusal: signals.Refusal) -> signals.Refusal:
    """For good: the errand does nothing if it comes again."""
    with suppress(OSError):
        session.operation(errand.id).note("refusal", refusal.model_dump(), sync=False)
    return refusal


async def _shell(session: Session, errand: signals.Shell) -> None:
    command = Command(errand.command, network=True, writable=not session.planning)
    result = await session.sandbox.run(session.operation(errand.id), command)
    how = f"exit status {result.exit_code}" if result.ending == "exited" else result.ending
    ending = "" if result.succeeded else f"\n[{how}]"
    content = f"The user ran `{errand.command}`:\n{result.output}{ending}"
    said = Reminder(source="shell", content=content, shown=result.output + ending)
    await session.log.append(session.log.tree.current, Draft.of(errand.id, said))
