"""What every activity does around its effect: find its place in the log, run once, and report the new events."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any, assert_never, get_args

from temporalio import activity

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.early import READS, Early, is_hooked
from vamp.activities.steps.errands import run_errand
from vamp.activities.steps.family import spent_by_family
from vamp.activities.steps.host import Host
from vamp.activities.steps.model import call_model, summarize
from vamp.activities.steps.record import record, show_progress
from vamp.activities.steps.running import Running
from vamp.activities.steps.session import Session
from vamp.activities.steps.tools import run_tool
from vamp.activities.steps.triggers import on_session_start, run_trigger, wanted
from vamp.activities.steps.turn_end import await_problems, end_turn, run_check
from vamp.protocol import steps as s
from vamp.protocol.errors import VampError
from vamp.protocol.events import Event
from vamp.protocol.failures import Failure, ModelError
from vamp.protocol.state import MOST_PARALLEL
from vamp.settings.disk import DISK_FULL, is_full

LOCAL_PATIENCE = 0.2  # seconds for which a local activity may hold back signals
GIVE_WAY = 0.001  # seconds in which a reply leaves for Temporal, before its reads take the event loop
MOST_LOCAL_RESULTS = 8  # in a row, and a batch more. Each has up to 128 KB
DISK_SECONDS = 0.5
PAGE = 500  # events that a workflow reads at once: it may not compute for long, and a payload has a size limit


def activities(host: Host) -> list[Callable[..., Any]]:
    """One a kind of action, so that Temporal's web UI names them."""

    def named(name: str) -> Callable[[s.Step | None], Awaitable[s.Outcome]]:
        @activity.defn(name=name)
        async def run(step: s.Step | None) -> s.Outcome:
            return await take(host, step, LOCAL_PATIENCE if activity.info().is_local else None) if step else s.Outcome()

        return run

    beside = Running()  # apart from the steps, which neither wait for these nor cancel them

    @activity.defn(name=s.RUN_TRIGGER)
    async def trigger(due: s.Trigger | None) -> None:
        if due and (log := await host.logs.open(due.session, reaching=due.seq)).tree.events:
            key, work = f"{due.occasion}/{due.about}", partial(_trigger, host, log, due)
            while (await beside.join(due.session, key, work, s.TRIGGER_HEARTBEAT_SECONDS / 3)).unfinished:
                activity.heartbeat()

    return [trigger, *(named(action.model_fields["activity"].default) for action in get_args(s.AnyAction))]


def begin(host: Host, step: s.Step) -> None:
    """Starts a step whose activity is on its way."""
    if (log := host.logs.peek(step.session)) and log.tree.seq == step.seq:
        host.running.begin(step.session, _key(step), partial(_act, host, log, step))


async def _trigger(host: Host, log: SessionLog, due: s.Trigger) -> s.Outcome:
    await host.hold.wait(log.session)
    return await run_trigger(host.session(log), due) if log.tree.events else s.Outcome()


async def take(host: Host, step: s.Step, patience: float | None) -> s.Outcome:
    log, action, key = await host.logs.open(step.session, reaching=step.seq), step.action, _key(step)
    outcome = await _join(host, log, step, patience)
    if outcome.unfinished:
        return outcome
    if isinstance(action, s.RunTool):
        outcome.events = [log.tree.by_uuid[key]] if key in log.tree.by_uuid else []
    elif action == s.Record() and len(news := _news(log, step)) > PAGE:
        outcome.events, outcome.more = news[:PAGE], True
    else:
        outcome.events = _news(log, step)
        if isinstance(action, s.RunErrand) and (made := log.tree.by_uuid.get(action.errand.id)) and not outcome.events:
            outcome.events = [made]  # it is on another branch, whose workflow may not hear of it for a long time
        show_progress(host, log, outcome.events)
    if patience and isinstance(action, s.RunTool | s.RunReads) and _ends_a_task(log, outcome.events):
        return s.Outcome(unfinished=True)
    answered = log.tree.events and (turn := log.tree.turn) and turn.answered
    if log.tree.events and (outcome.behind or answered or not isinstance(action, s.RunTool | s.RunReads | s.CallModel)):
        outcome.wanted = wanted(host.session(log))
    outcome.spent = await spent_by_family(host, log)
    return outcome


async def _join(host: Host, log: SessionLog, step: s.Step, patience: float | None) -> s.Outcome:
    if not isinstance(step.action, s.RunReads):
        return await host.running.join(step.session, _key(step), partial(_act, host, log, step), patience)
    left = [_call(step, operation) for operation in step.action.operations if operation not in log.tree.by_uuid]
    outcomes = await asyncio.gather(*(_join(host, log, each, patience) for each in left))
    return s.Outcome(behind=any(outcome.behind for outcome in outcomes))


def _call(step: s.Step, operation: str) -> s.Step:
    return step.model_copy(update={"action": s.RunTool(operation=operation)})


def _start_reads(host: Host, session: Session, step: s.Step, early: dict[str, Early]) -> None:
    """They change nothing, and the reply is in the log, so they needn't wait for Temporal to record it too."""

    async def read(operation: str, output: Early | None) -> s.Outcome:
        try:
            await asyncio.sleep(GIVE_WAY)
            return await _act(host, session.log, _call(step, operation), output)
        finally:
            if output:
                output.cancel()  # if the gate has refused it since

    with suppress(VampError):  # a mistake in hooks.json, which the first call will report
        reads = turn.next_reads if (turn := session.log.tree.turn) else []
        for call in takewhile(lambda call: call.name in READS and not is_hooked(session, call.name), reads):
            if host.running.start(session.id, call.operation, partial(read, call.operation, early.get(call.id))):
                early.pop(call.id, None)
    for unused in early.values():
        unused.cancel()


def _ends_a_task(log: SessionLog, results: list[Event]) -> bool:
    """Local activities' results go to Temporal in one message, of 4 MB at most, when a regular activity is next."""
    many_to_come = log.tree.turn and len(log.tree.turn.calls) >= MOST_PARALLEL
    return bool(many_to_come) and any(result.seq % MOST_LOCAL_RESULTS == 0 for result in results)


def _key(step: s.Step) -> str:
    action = step.action
    return action.operation if isinstance(action, s.RunTool) else f"{action.activity}/{step.branch}/{step.seq}"


def _news(log: SessionLog, step: s.Step) -> list[Event]:
    return [event for event in log.tree.after(step.seq) if event.branch == step.branch]


async def _until_there_is_room(host: Host, log: SessionLog) -> None:
    """An effect that began now could not be recorded."""
    while is_full(host.home):
        log.feed.remind(DISK_FULL)
        await asyncio.sleep(DISK_SECONDS)


async def _act(host: Host, log: SessionLog, step: s.Step, early: Early | None = None) -> s.Outcome:
    """The log may be ahead of the workflow: after a crash, a reset, or the loss of Temporal's database."""
    action = step.action
    assert not isinstance(action, s.RunReads)
    if isinstance(action, s.DropRequest):
        await host.running.cancel(log.session, ("call_model/", "compact/"))
        return s.Outcome()
    if not (isinstance(action, s.Record) or (isinstance(action, s.EndTurn) and action.end.outcome == "stopped")):
        await host.hold.wait(log.session)
    if not isinstance(action, s.Record | s.EndTurn | s.RunErrand):
        await _until_there_is_room(host, log)
    if action.exclusive and not isinstance(action, s.EndTurn) and action != s.Record():
        await host.running.after_earlier(log.session)  # what a lost workflow began
    if action.exclusive and _news(log, step):
        return s.Outcome(behind=True)
    if isinstance(action, s.Record):
        return await record(host, log, step.branch, action)
    if not log.tree.events:
        return s.Outcome()  # the session has been deleted
    session = host.session(log)
    if isinstance(action, s.RunErrand):
        return await run_errand(session, action.errand)
    turn = session.state.turn
    if turn is None or log.tree.current != step.branch:
        return s.Outcome(behind=True)
    if isinstance(action, s.EndTurn):
        return await end_turn(session, turn, action)
    try:
        match action:
            case s.RunTool():
                return await run_tool(session, turn, action.operation, early)
            case s.CallModel():
                _start_reads(host, session, step, await call_model(session, action.fallback))
            case s.Summarize():
                await summarize(session, action.fallback)
            case s.StartSession():
                await on_session_start(session)
            case s.AwaitProblems():
                await await_problems(session)
            case s.RunCheck():
                await run_check(session)
            case _:
                assert_never(action)
    except ModelError as error:
        return s.Outcome(failure=error.failure)
    except VampError as error:
        return s.Outcome(failure=Failure(kind="rejected", reason=str(error)))
    except Exception as error:  # a retry would only meet the same bug, unseen
        logging.getLogger(__name__).exception("%s failed", action.activity)
        reason = f"vamp failed with {type(error).__name__}. `vamp service logs` has the details."
        return s.Outcome(failure=Failure(kind="rejected", reason=reason))
    return s.Outcome()
