"""What the user asks for between turns. Each errand adds one event or, if it is refused, none."""

import logging

from vamp.activities.sandbox.commands import Command, run_command
from vamp.activities.steps.host import Host
from vamp.activities.steps.model import compact
from vamp.activities.steps.moves import fork, redo, switch, undo
from vamp.activities.steps.session import Session
from vamp.protocol import signals
from vamp.protocol.errors import VampError
from vamp.protocol.events import Draft, Reminder
from vamp.protocol.failures import ModelError
from vamp.protocol.steps import Outcome


async def run_errand(session: Session, errand: signals.Errand) -> Outcome:
    host = session.warm[Host]
    if session.log.tree.seq != errand.seq or errand.id in host.errands:
        return Outcome()
    outcome, refusal = Outcome(), None
    try:
        match errand:
            case signals.Fork():
                outcome.child = await fork(session, errand)
            case signals.Switch():
                await switch(session, errand)
            case signals.Rewind():
                await (undo if errand.kind == "undo" else redo)(session, errand.id)
            case signals.Compact():
                summary = await compact(session, errand.keep, errand.focus)
                await session.log.append(session.log.tree.current, Draft.of(errand.id, summary))
            case signals.Shell():
                await _shell(session, errand)
    except VampError as error:
        refusal = VampError(str(error), error.status)  # its traceback would keep the session in memory
    except Exception as error:
        if not isinstance(error, ModelError):
            logging.getLogger(__name__).exception("%s failed", errand.kind)
        refusal = VampError(f"Could not {errand.kind}: {error}")
    host.errands[errand.id] = refusal
    session.log.touch()
    return outcome


async def _shell(session: Session, errand: signals.Shell) -> None:
    command = Command(errand.command, network=True, writable=not session.planning)
    result = await run_command(session, session.operation(errand.id), command)
    how = f"exit status {result.exit_code}" if result.ending == "exited" else result.ending
    ending = "" if result.succeeded else f"\n[{how}]"
    content = f"The user ran `{errand.command}`:\n{result.output}{ending}"
    said = Reminder(source="shell", content=content, shown=result.output + ending)
    await session.log.append(session.log.tree.current, Draft.of(errand.id, said))
