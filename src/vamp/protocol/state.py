"""A branch's state is a fold of its events, so a workflow can start again from any point of the log."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, assert_never

from pydantic import Field

from vamp.protocol import events as e
from vamp.protocol.base import Model, stable_id
from vamp.protocol.cycles import Cycles
from vamp.protocol.options import Options
from vamp.protocol.parts import Cache, Progress, Spent

MOST_PARALLEL = 16

Status = Literal["running", "waiting", "sleeping", "idle", "failed"]


class PendingCall(Model):
    id: str
    name: str
    operation: str  # names its journal entry, and is the uuid of its result
    summary: str
    parallel: bool
    fingerprint: str
    approved: bool = False


class Turn(Model):
    id: str
    spent: Spent = Field(default_factory=Spent)
    calls: list[PendingCall] = []
    answered: bool = False  # the model has had the last word
    checked: bool = False
    sent_back: int = 0  # times that new errors in its edits have kept the turn from ending
    approval: e.InterruptRequest | None = None
    retry: e.Retry | None = None  # while no model has answered since
    last_retry: e.Retry | None = None
    failures: int = 0  # model calls that failed in a row
    bad_outputs: int = 0  # this and the next two: since the last reply
    paid_failures: int = 0
    compactions: int = 0
    cycles: Cycles = Field(default_factory=Cycles)
    cache: Cache | None = None  # while the next request can use it

    @property
    def next_reads(self) -> list[PendingCall]:
        """The calls that come next and only read. They run side by side."""
        return list(takewhile(lambda call: call.parallel, self.calls[:MOST_PARALLEL]))


class State(Model):
    seq: int = 0
    head: str | None = None
    options: Options
    progress: Progress = Field(default_factory=Progress)
    turn: Turn | None = None
    last_end: e.TurnEnd | None = None

    @property
    def status(self) -> Status:
        if self.turn is None:
            return "failed" if self.last_end and self.last_end.outcome == "failed" else "idle"
        if self.turn.approval:
            return "waiting"
        if self.turn.retry:
            return "sleeping" if self.turn.retry.at else "waiting"
        return "running"

    def apply(self, event: e.Event, *, over_at: int = 0) -> None:
        """`over_at` is the place of a `turn_end` known to come. The steps before it leave nothing to keep track of."""
        self.seq, self.head = event.seq, event.uuid
        self.progress = advance(self.progress, event.data)
        match event.data:
            case e.SessionStart(options=options) | e.Settings(options=options) | e.Fork(options=options):
                if self.turn and model_choice(options) != model_choice(self.options):
                    self.turn.retry = self.turn.last_retry = None
                    self.turn.failures = self.turn.bad_outputs = self.turn.paid_failures = 0
                if self.turn and _cache_basis(options) != _cache_basis(self.options):
                    self.turn.cache = None
                self.options = options
            case e.UserMessage() if self.turn is None:
                self.turn = Turn(id=event.uuid)
            case e.TurnEnd() as end:
                self.turn, self.last_end = None, end
            case _ if self.turn and event.seq > over_at:
                _advance_turn(self.turn, event)


def model_choice(options: Options) -> tuple[str | None, ...]:
    """When this changes, the failures of the model before say nothing about the next call."""
    return options.model, options.config, options.tier


def _cache_basis(options: Options) -> tuple[str | None, ...]:
    return *model_choice(options), options.effort, options.persona


def last_turn_end(events: Sequence[e.Event]) -> int:
    return next((event.seq for event in reversed(events) if isinstance(event.data, e.TurnEnd)), 0)


def advance(progress: Progress, data: e.Data) -> Progress:
    match data:
        case e.SessionStart(mode=mode) | e.ModeSwitch(mode=mode):
            return progress.model_copy(update={"mode": mode})
        case e.ToolResult(details=details) if details.todos is not None:
            return Progress(mode=progress.mode, plan=details.plan or progress.plan, todos=details.todos)
        case e.Jump():
            return data.progress
    return progress


def _advance_turn(turn: Turn, event: e.Event) -> None:
    match data := event.data:
        case e.UserMessage():
            turn.answered = turn.checked = False
            turn.cycles = Cycles()
        case e.AssistantMessage() as message:
            turn.spent = turn.spent.plus(message.usage, steps=1)
            turn.calls = [
                PendingCall(
                    id=call.id,
                    name=call.name,
                    operation=stable_id(event.uuid, call.id),
                    summary=call.summary,
                    parallel=call.parallel,
                    fingerprint=stable_id(call.name, sorted(call.args.items())),
                )
                for call in message.tool_calls
            ]
            turn.cache = message.cache
            turn.answered = not (message.tool_calls or message.cut_off)
            turn.retry = None
            turn.failures = turn.bad_outputs = turn.paid_failures = turn.compactions = 0
        case e.ToolResult() as result:
            _settle(turn, result)
        case e.InterruptRequest() as request:
            turn.approval = request
        case e.InterruptResponse(approved=approved) if turn.approval:
            for call in turn.calls:
                if call.id == turn.approval.payload.call_id:
                    call.approved = approved
            turn.approval = None
        case e.Retry() as retry:
            turn.retry = turn.last_retry = retry
            turn.failures += 1
            turn.paid_failures += retry.paid
        case e.Reminder(source="provider"):
            turn.retry = None
            turn.bad_outputs += 1
        case e.Compaction(usage=usage):
            turn.spent = turn.spent.plus(usage)
            turn.retry = turn.cache = None
            turn.compactions += 1
        case e.Billed(usage=usage, cache=renewed):
            turn.spent = turn.spent.plus(usage)
            turn.cache = turn.cache and (renewed or turn.cache)
        case e.SystemPrompt():
            turn.cache = None
        case e.Check(passed=passed, output=output):
            turn.answered = turn.checked = passed
            if not passed:
                turn.cycles.add_failed_check(output)
                turn.cycles.end_round()
        case e.Reminder(source="problems"):
            turn.answered = turn.checked = False
            turn.sent_back += 1
        case e.Reminder(source="repetition"):
            turn.cycles.warned = True
        case e.Reminder() | e.ModeSwitch() | e.InterruptResponse() | e.Unknown():
            pass
        case e.SessionStart() | e.Settings() | e.TurnEnd() | e.SessionEnd():
            pass  # `State.apply` has seen to these
        case e.Fork() | e.Undo() | e.Redo() | e.BranchSwitch():
            pass  # these come between turns
        case _:
            assert_never(data)


def _settle(turn: Turn, result: e.ToolResult) -> None:
    call = next((call for call in turn.calls if call.id == result.tool_call_id), None)
    if call is None:
        return
    turn.calls.remove(call)
    turn.cycles.add_result(call.fingerprint, result)
    if not turn.calls:
        turn.cycles.end_round()
