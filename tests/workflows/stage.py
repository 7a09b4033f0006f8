"""Runs the real session workflow with no server: the clock, the log and the activities are played in memory."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from types import SimpleNamespace

from temporalio import workflow

from vamp.protocol import events as e
from vamp.protocol import signals, steps
from vamp.protocol.base import stable_id
from vamp.protocol.failures import Failure
from vamp.protocol.options import Options
from vamp.protocol.parts import Details, Question, ToolCall, Usage
from vamp.protocol.tree import Tree
from vamp.workflows.session import SessionWorkflow

SESSION = "session"
HANG = object()  # a model call that goes on until `release`
QUIET_TICKS = 30
MOST_ACTIVITIES = 3_000


@dataclass
class Fail:
    kind: str
    cost: float | None = None
    retry_after: float | None = None


@dataclass
class Piece:
    """Of a summary, after which the activity finds that the budget is spent."""

    cost: float


def calls(*names, cost=None):
    """A reply. Calls whose names start with `read` run side by side."""
    made = [ToolCall(id="", name=name, args={}, parallel=name.startswith("read")) for name in names]
    return e.AssistantMessage(model="", tool_calls=made, usage=Usage(cost=cost))


class RolledOver(BaseException):
    pass


class Stage:
    def __init__(self, monkeypatch):
        self.tree, self.now, self.timers = Tree(), datetime(2030, 1, 1, tzinfo=UTC), []
        self.options = Options(cwd="/", model="main")
        self.replies, self.asked, self.held = iter(()), [], None
        self.tools = lambda name: {}  # the fields of a call's result, and the kind of question that it `asks` first
        self.check = lambda: (True, "")
        self.problems = lambda: ""
        self.wanted, self.triggers = [], []  # the triggers come with the futures that end them
        self.done, self.runs, self.history = [], 0, 0
        self._ids, self._task, self._workflow = count(), None, None
        info = SimpleNamespace(
            workflow_id=SESSION, get_current_history_length=lambda: self.history, get_current_history_size=int
        )
        played = {
            "info": lambda: info,
            "patched": lambda _: True,
            "now": lambda: self.now,
            "payload_converter": lambda: SimpleNamespace(from_payload=lambda payload, _: payload),
            "wait_condition": self._wait_condition,
            "execute_local_activity": self._activity,
            "start_activity": self._activity,
            "continue_as_new": self._continue_as_new,
        }
        for name, function in played.items():
            monkeypatch.setattr(workflow, name, function)

    # What the service does. Each returns when the workflow has nothing left to do.

    async def ask(self, *replies, **options):
        self.replies, self.options = iter(replies), self.options.model_copy(update=options)
        opening = e.Settings if self.tree.events else e.SessionStart
        await self.send(self.message("go", opening(model="main", options=self.options)))

    def message(self, text, *before, session=SESSION):
        drafts = [self._draft(data) for data in (*before, e.UserMessage(content=text))]
        return signals.Message(id=drafts[-1].uuid, session=session, drafts=drafts)

    async def configure(self, *, signal=True, **options):
        self.options = self.options.model_copy(update=options)
        self.append(draft := self._draft(e.Settings(options=self.options)))
        if signal:
            await self.send(signals.Configure(id=draft.uuid, session=SESSION, drafts=[draft]))

    async def answer(self, approved=True, session=SESSION):
        approval, id = self.state.turn.approval.id, str(next(self._ids))
        await self.send(signals.Answer(id=id, session=session, approval=approval, approved=approved))

    async def stop(self, session=SESSION):
        await self.send(signals.Stop(id=str(next(self._ids)), session=session, turn=self.state.turn.id))

    async def send(self, signal):
        if self._task is None:
            self.start(steps.Start(session=SESSION))
        self._workflow.receive(signal.kind, [SimpleNamespace(payload=signals.Envelope(signal=signal))])
        await self.settle()

    async def errand(self, errand):
        self._workflow.check_errand(envelope := signals.Envelope(signal=errand))
        return await self._workflow.run_errand(envelope)

    async def restart(self):
        """A new workflow, which knows only the log."""
        await self.close()
        self.start(steps.Start(session=SESSION))
        await self.settle()

    async def release(self, reply):
        held, self.held = self.held, None
        held.set_result(reply)
        await self.settle()

    async def sleep_through(self):
        while self.timers:
            self.now = min(self.timers)
            await self.settle()

    # What a test looks at.

    @property
    def state(self):
        return self.tree.state

    @property
    def ending(self):
        return None if self.state.turn else self.state.last_end.outcome

    def of(self, type):
        return [event.data for event in self.tree.events if event.type == type]

    # Temporal's part.

    def start(self, start):
        self.runs, self.history, self._workflow = self.runs + 1, 0, SessionWorkflow(start)
        self._task = asyncio.create_task(self._run(start))

    async def settle(self):
        seen = None
        while seen != (seen := (len(self.done), self.runs)):
            for _ in range(QUIET_TICKS):
                await asyncio.sleep(0)
            assert len(self.done) < MOST_ACTIVITIES, "The workflow never rests"
        if self._task.done():
            self._task.result()

    async def close(self):
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self, start):
        try:
            await self._workflow.run(start)
        except RolledOver as over:
            self.start(steps.Start.model_validate_json(over.args[0]))

    def _continue_as_new(self, start):
        raise RolledOver(start.model_dump_json())

    async def _wait_condition(self, condition, timeout=None, timeout_summary=None):
        self.timers += (deadline := [] if timeout is None else [self.now + timeout])
        try:
            while not condition():
                if deadline and deadline[0] <= self.now:
                    raise TimeoutError
                await asyncio.sleep(0)
        finally:
            self.timers = [each for each in self.timers if each not in deadline]

    def _activity(self, name, input, **_):
        if name != steps.RUN_TRIGGER:
            return asyncio.create_task(self._take(input))
        self.triggers.append((input, ending := asyncio.Future()))
        return ending

    # The activities' part.

    def append(self, *drafts):
        place = {"sessionId": SESSION, "timestamp": self.now, "cwd": "/", "version": "", "gitBranch": None, "branch": 1}
        for draft in drafts:
            if draft.uuid not in self.tree.by_uuid:
                parent = self.state.head if self.tree.events else None
                self.tree.add(e.Event(**dict(draft), parentUuid=parent, seq=self.tree.seq + 1, **place))

    def _draft(self, data):
        return e.Draft.of(str(next(self._ids)), data)

    async def _take(self, step):
        self.done.append(step.action.activity)
        self.history += 1
        await asyncio.sleep(0)
        behind = step.action.exclusive and step.seq < self.tree.seq
        outcome = steps.Outcome(behind=True) if behind else await self._act(step.action) or steps.Outcome()
        own = getattr(step.action, "operation", None)
        outcome.events = [event for event in self.tree.after(step.seq) if own in (None, event.uuid)]
        outcome.spent, outcome.wanted = self.tree.spent, list(self.wanted)
        return outcome

    async def _act(self, action):
        match action:
            case steps.Record(drafts=drafts):
                self.append(*drafts)
            case steps.EndTurn():
                self.append(*action.drafts, e.Draft.of(stable_id(self.state.turn.id, "end"), action.end))
            case steps.CallModel() | steps.Summarize():
                return await self._call_model(action)
            case steps.DropRequest() if self.held:
                self.held.cancel()
                self.held = None
            case steps.StartSession():
                self.wanted.remove("on_session_start")
            case steps.RunReads(operations=operations):
                for operation in operations:
                    self._run_tool(operation)
            case steps.RunTool():
                return self._run_tool(action.operation)
            case steps.AwaitProblems() if problems := self.problems():
                self.append(self._draft(e.Reminder(source="problems", content=problems)))
            case steps.AwaitProblems():
                self.wanted.remove("problems")
            case steps.RunCheck():
                passed, output = self.check()
                self.append(self._draft(e.Check(command="check", passed=passed, output=output)))
            case steps.RunErrand(errand=errand):
                return steps.Outcome(refusal=signals.Refusal(reason=f"no {errand.kind}"))

    async def _call_model(self, action):
        self.asked.append(self.state.options.model)
        if (reply := next(self.replies)) is HANG:
            self.held = asyncio.Future()
            reply = await self.held
        if isinstance(reply, Fail | Piece):
            if reply.cost:
                self.append(self._draft(e.Billed(usage=Usage(cost=reply.cost), model="", reason="")))
            if isinstance(reply, Fail):
                about = {"reason": reply.kind, "retry_after": reply.retry_after, "paid": bool(reply.cost)}
                return steps.Outcome(failure=Failure(kind=reply.kind, **about))
        elif isinstance(action, steps.Summarize):
            self.append(self._draft(e.Compaction(range_uuids=[], summary=reply, tokens_before=2, tokens_after=1)))
        elif isinstance(reply, str):
            self.append(self._draft(e.AssistantMessage(model="", content=reply)))
        else:
            numbered = [call.model_copy(update={"id": str(next(self._ids))}) for call in reply.tool_calls]
            self.append(self._draft(reply.model_copy(update={"tool_calls": numbered})))

    def _run_tool(self, operation):
        call = next(each for each in self.state.turn.calls if each.operation == operation)
        fields = dict(self.tools(call.name))
        if (kind := fields.pop("asks", None)) and not call.approved:
            question = Question(kind=kind, call_id=call.id, tool=call.name, args={}, summary="", why="")
            return steps.Outcome(question=question)
        result = {"status": "success", "content": "", "details": Details()} | fields
        self.append(e.Draft.of(call.operation, e.ToolResult(tool_call_id=call.id, tool_name=call.name, **result)))
