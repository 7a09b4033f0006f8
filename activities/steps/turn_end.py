"""How a turn ends: its check, and what a stop has to bring to a halt."""

import asyncio
import logging

from vamp.activities.base.results import Output
from vamp.activities.sandbox.commands import Command
from vamp.activities.steps.family import child_of, live_children, spent_by
from vamp.activities.steps.session import Session
from vamp.activities.steps.tools import settle
from vamp.activities.tools.lsp.edits import forget_edits, last_problems
from vamp.protocol.base import stable_id
from vamp.protocol.errors import VampError
from vamp.protocol.events import Check, Draft, Reminder
from vamp.protocol.parts import Details
from vamp.protocol.state import Turn
from vamp.protocol.steps import EndTurn, Outcome

CHECK_TIMEOUT = 3600
CANNOT_RUN = (126, 127)  # the shell's: not executable, not found
GRACE_SECONDS = 0.5  # for a killed command to report its output, or an edit to finish


async def run_check(session: Session) -> None:
    script = session.options.until or ""
    operation = session.operation(stable_id(session.log.tree.spent.steps, "check"))
    if turn := session.state.turn:  # a check may format, build or clean
        await session.turns.before_change(turn.id, operation.id)
    result = await session.sandbox.run(operation, Command(script, timeout=CHECK_TIMEOUT, writable=not session.planning))
    await session.turns.after_change(operation.id)
    if result.exit_code in CANNOT_RUN:
        raise VampError(f"The check `{script}` cannot run: {result.output.strip()[-300:]}")
    await session.record(Check(command=script, passed=result.succeeded, output=result.output))


async def await_problems(session: Session) -> None:
    if problems := await last_problems(session.languages):
        problems = (await session.sandbox.mask()).text(problems)
        content = f"{problems}\nFix them, or say why they can stay. Then give your whole answer again."
        await session.record(Reminder(source="problems", content=content, shown=problems))


async def end_turn(session: Session, turn: Turn, action: EndTurn) -> Outcome:
    running, is_child = session.host.running, session.log.tree.start.parent is not None
    running.halting.add(session.id)
    forget_edits(session.host.language_servers, session.id)
    try:
        if action.end.outcome == "stopped" or turn.calls:
            await halt(session)
            await _settle_the_rest(session, turn)
        try:
            await (session.host.sandboxes.stop(session.site) if is_child else session.turns.end(turn.id))
        except Exception:  # the turn must end all the same
            logging.getLogger(__name__).exception("Could not tidy up after a turn")
        end = Draft.of(stable_id(turn.id, "end"), action.end)
        await session.log.append(session.log.tree.current, *action.drafts, end)
    finally:
        running.halting.discard(session.id)
    return Outcome()


async def halt(session: Session) -> None:
    """Cancels inside the worker, since Temporal's own cancellation would wait for a heartbeat."""
    host, turn = session.host, session.state.turn
    tasks = {key: task for key, task in host.running.of(session.id).items() if task is not asyncio.current_task()}
    calls = {call.operation for call in turn.calls} if turn else set()
    for key in tasks.keys() - calls:
        tasks[key].cancel()
    await asyncio.gather(
        session.host.sandboxes.stop(session.site),
        *(host.engine.stop(child.id) for child in await live_children(session)),
    )
    if tasks:
        await asyncio.wait(tasks.values(), timeout=GRACE_SECONDS)
        for task in tasks.values():
            task.cancel()
        await asyncio.wait(tasks.values())
        # For what was only just starting.
        await asyncio.gather(
            session.host.sandboxes.stop(session.site),
            *(host.engine.stop(each.id) for each in await live_children(session)),
        )


async def _settle_the_rest(session: Session, turn: Turn) -> None:
    """Every call needs a result, or the provider would refuse the next request."""
    children = {child.id: child for child in await live_children(session)}
    for call in list(turn.calls):
        begun = session.operation(call.operation).recall("begun") is not None
        child = children.get(child_of(session, call.operation) or "")
        details = Details(child=child.id, spent=await spent_by(child)) if child else Details()
        fate = "while this call ran. It may have had some effect" if begun else "before this call ran"
        await settle(session, call, Output(content=f"The turn was stopped {fate}.", failed=True, details=details))
