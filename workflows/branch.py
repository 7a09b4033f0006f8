"""A workflow's state, and the few ways in which it touches the world."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from vamp.protocol.base import stable_id
from vamp.protocol.events import Data, Draft, Ending, Event, Settings, TurnEnd
from vamp.protocol.options import Options
from vamp.protocol.parts import Spent
from vamp.protocol.signals import Configure, Envelope, Message, Refusal, Stop
from vamp.protocol.state import State, last_turn_end, model_choice
from vamp.protocol.steps import (
    WORKFLOW,
    WORKFLOW_TASK_SECONDS,
    AnyAction,
    EndTurn,
    Occasion,
    Outcome,
    Record,
    Start,
    Step,
)
from vamp.workflows.inbox import Inbox
from vamp.workflows.triggers import Triggers

# Runs are kept short, because a new worker must replay one before the task moves again.
MOST_HISTORY_EVENTS = 1_000
MOST_HISTORY_BYTES = 4_000_000

# An activity fails only when its worker dies, and the next worker says so at once: no timeout has to notice.
RETRY = RetryPolicy(initial_interval=timedelta(milliseconds=50), maximum_interval=timedelta(seconds=2))
LOCAL_TIMEOUT = timedelta(minutes=1)
REGULAR_TIMEOUT = timedelta(days=1)


class Branch:
    def __init__(self, start: Start) -> None:
        self.session, self.number = start.session, start.branch
        self.state = start.state or State(options=Options(cwd=""))
        self.inbox = Inbox(envelope.signal for envelope in start.inbox)
        self.spent: Spent | None = None  # by the session's family, as of the last step
        self.wanted: list[Occasion] = start.wanted
        self.refusals: dict[str, Refusal] = {}  # by errand, until its update has returned
        self.triggers = Triggers(start)

    async def do(
        self, action: AnyAction, summary: str, *, slow: bool = False, unless: Callable[[], bool] = bool
    ) -> Outcome:
        outcome = await self.perform(action, summary, slow=slow, unless=unless)
        self.absorb(outcome.events)
        return outcome

    async def perform(
        self, action: AnyAction, summary: str, *, slow: bool = False, unless: Callable[[], bool] = bool
    ) -> Outcome:
        """Starts as a local activity, which is quick but holds back signals, and goes on as a regular one.

        On a stop, or when `unless` holds, that is left behind, for the next action to cancel inside the worker.
        """
        step = Step(session=self.session, branch=self.number, seq=self.state.seq, action=action)
        common: dict[str, Any] = {"result_type": Outcome, "retry_policy": RETRY, "summary": summary}
        outcome: Outcome | None = None
        if not slow:
            outcome = await workflow.execute_local_activity(
                action.activity, step, start_to_close_timeout=LOCAL_TIMEOUT, **common
            )
        if outcome is None or outcome.unfinished:
            running = workflow.start_activity(action.activity, step, start_to_close_timeout=REGULAR_TIMEOUT, **common)
            stoppable = not isinstance(action, EndTurn)
            await workflow.wait_condition(lambda: running.done() or (stoppable and self.stopping) or unless())
            outcome = running.result() if running.done() else None
        outcome = outcome or Outcome(behind=True)  # or it was forged; either way, think again
        self.spent = outcome.spent or self.spent
        self.wanted = self.wanted if outcome.wanted is None else outcome.wanted
        if outcome.child:
            await self.start_child(outcome.child)
        return outcome

    def absorb(self, events: list[Event]) -> None:
        own = [event for event in events if (event.session, event.branch) == (self.session, self.number)]
        over_at = last_turn_end(own)
        for event in own:
            if event.seq > self.state.seq:
                self.state.apply(event, over_at=over_at)

    async def record(self, *datas: Data) -> None:
        """Does nothing if the log turns out to be ahead: the caller's next look at the state decides anew."""
        drafts = [Draft.of(stable_id(self.state.head, data.type), data) for data in datas]
        await self.do(Record(drafts=drafts), ", ".join(data.type for data in datas))

    async def accept(self, signal: Message | Configure) -> None:
        if not (await self.do(Record(drafts=signal.drafts), signal.drafts[-1].type)).behind:
            self.inbox.remove(signal)

    async def end_turn(self, outcome: Ending, reason: str = "") -> None:
        # Messages that a stop overtook are kept, but start no turn: the log drops them when they come round again.
        overtaken = self.inbox.all(Message) if outcome == "stopped" else []
        drafts = [draft for message in overtaken for draft in message.drafts]
        await self.do(EndTurn(end=TurnEnd(outcome=outcome, reason=reason), drafts=drafts), f"turn_end: {outcome}")

    async def wait(self, condition: Callable[[], object], timeout: timedelta | None = None, why: str = "") -> None:
        """Also returns early for whatever must not wait: a stop, new settings, a history full of junk."""
        with suppress(asyncio.TimeoutError):
            await workflow.wait_condition(
                lambda: bool(condition() or self.stopping or self.inbox.first(Configure) or self.history_is_long()),
                timeout=timeout,
                timeout_summary=why,
            )

    @staticmethod
    async def start_child(start: Start) -> None:
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                WORKFLOW,
                start,
                id=start.workflow_id,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
            )

    @property
    def stopping(self) -> bool:
        turn = self.state.turn
        return bool(turn and self.inbox.first(Stop, lambda stop: stop.turn == turn.id))

    def leaves(self, choice: object) -> bool:
        """Whether settings have come that name another model."""
        datas = [draft.data for signal in self.inbox.all(Configure) for draft in signal.drafts]
        return any(isinstance(data, Settings) and model_choice(data.options) != choice for data in datas)

    def history_is_long(self) -> bool:
        info = workflow.info()
        return (
            info.get_current_history_length() > MOST_HISTORY_EVENTS
            or info.get_current_history_size() > MOST_HISTORY_BYTES
        )

    def carry_over(self) -> Start:
        inbox = [Envelope(signal=signal) for signal in self.inbox.signals.values()]
        triggers = self.triggers.unfinished
        return Start(
            session=self.session,
            branch=self.number,
            state=self.state,
            inbox=inbox,
            triggers=triggers,
            wanted=self.wanted,
        )
