"""The real workflow and the real activities in one process, on a clock that skips whenever all of them wait."""

import asyncio
from contextlib import ExitStack, asynccontextmanager, contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch

import yaml
from temporalio import workflow

from tests.support.driver import KEY
from tests.support.hosts import new_host
from vamp.activities.models import caching
from vamp.activities.models.call import Caller
from vamp.activities.steps import renewal
from vamp.activities.steps.dispatch import take
from vamp.activities.steps.triggers import run_trigger
from vamp.client import new_id
from vamp.protocol import events as e
from vamp.protocol import signals, steps
from vamp.protocol.options import Options
from vamp.settings.home import Home
from vamp.workflows.session import SessionWorkflow

QUIET_TICKS = 40
REPLY_SECONDS = 15


class Clock:
    def __init__(self):
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.activities, self.parked, self.timers = set(), 0, 0
        self._waits = []

    async def wait(self, condition, timeout=None, timeout_summary=None):
        self.timers += timeout_summary is not None and timeout is not None
        self._waits.append(wait := (condition, None if timeout is None else self.now + timeout, asyncio.Future()))
        try:
            await wait[2]
        finally:
            self._waits.remove(wait)

    @contextmanager
    def parking(self):
        """Around whatever an activity waits for that only time brings."""
        self.parked += 1
        try:
            yield
        finally:
            self.parked -= 1

    async def sleep(self, seconds):
        with self.parking():
            end = self.now + timedelta(seconds=seconds)
            await self.wait(lambda: self.now >= end, end - self.now)

    async def run(self, seconds=None):
        """Until nothing is left that time would bring, or for so long."""
        end = None if seconds is None else self.now + timedelta(seconds=seconds)
        while True:
            await self._settle()
            deadlines = [deadline for _, deadline, _ in self._waits if deadline]
            if self.now == end or not (deadlines or end):
                return
            self.now = min(filter(None, [*deadlines, end]))

    async def _settle(self):
        quiet = 0
        while quiet < QUIET_TICKS:
            working = len(self.activities) > self.parked
            quiet = 0 if self._wake() or working else quiet + 1
            await asyncio.sleep(0.002 if working else 0)

    def _wake(self):
        woken = False
        for condition, deadline, future in self._waits:
            if not future.done() and ((met := condition()) or (deadline and deadline <= self.now)):
                future.set_result(None) if met else future.set_exception(TimeoutError())
                woken = True
        return woken


class Simulation:
    def __init__(self, clock, provider, host, log):
        self.clock, self.provider, self.host, self.log = clock, provider, host, log
        self.tool_seconds = lambda call: 0  # before the call runs
        self.queue_seconds = lambda: 0  # before the provider reads a request
        self._workflow = self._task = None

    def of(self, type):
        return [event.data for event in self.log.tree.events if event.type == type]

    def say(self, text):
        draft = e.Draft.of(new_id(), e.UserMessage(content=text))
        self._signal(signals.Message, drafts=[draft])

    def approve(self):
        self._signal(signals.Answer, approval=self.log.tree.turn.approval.id, approved=True)

    def stop(self):
        self._signal(signals.Stop, turn=self.log.tree.turn.id)

    async def configure(self, **changes):
        draft = e.Draft.of(new_id(), e.Settings(options=self.log.tree.state.options.model_copy(update=changes)))
        await self.log.append(1, draft)
        self._signal(signals.Configure, drafts=[draft])

    def start(self):
        """A new workflow, which knows only the log."""
        self._workflow = SessionWorkflow(start := steps.Start(session=self.log.session))
        self._task = asyncio.create_task(self._workflow.run(start))

    async def halt(self):
        for task in (tasks := [self._task, *self.clock.activities]):
            task.cancel()
        await asyncio.wait(tasks)
        if not self._task.cancelled():
            self._task.result()

    def _signal(self, kind, **fields):
        signal = kind(id=new_id(), session=self.log.session, **fields)
        self._workflow.receive(signal.kind, [SimpleNamespace(payload=signals.Envelope(signal=signal))])

    def _activity(self, name, input, **_):
        work = run_trigger(self.host.session(self.log), input) if name == steps.RUN_TRIGGER else self._step(input)
        self.clock.activities.add(task := asyncio.create_task(work))
        task.add_done_callback(self.clock.activities.remove)
        return task

    async def _local_activity(self, name, step, **_):
        return steps.Outcome(unfinished=True) if self._delay(step) else await self._activity(name, step)

    async def _step(self, step):
        if seconds := self._delay(step):
            await self.clock.sleep(seconds)
        return await take(self.host, step, None)

    def _delay(self, step):
        calls = self.log.tree.turn.calls if isinstance(step.action, steps.RunTool) else []
        return sum(self.tool_seconds(call) for call in calls if call.operation == step.action.operation)

    def _stand_ins(self):
        clock, call, after_model_calls = self.clock, Caller.call, renewal._after_model_calls

        async def slow_call(caller, ask, *more):
            await clock.sleep(self.queue_seconds())
            answer = await call(caller, ask, *more)
            await clock.sleep(0 if ask.prompt.reads_only else REPLY_SECONDS)
            return answer

        async def parked(session):
            with clock.parking():
                await after_model_calls(session)

        info = SimpleNamespace(
            workflow_id=self.log.session, get_current_history_length=int, get_current_history_size=int
        )
        return [
            patch.multiple(
                workflow,
                info=lambda: info,
                now=lambda: clock.now,
                payload_converter=lambda: SimpleNamespace(from_payload=lambda payload, _: payload),
                wait_condition=clock.wait,
                execute_local_activity=self._local_activity,
                start_activity=self._activity,
            ),
            patch.object(caching, "now", lambda: clock.now),
            patch.object(Caller, "call", slow_call),
            patch.multiple(
                renewal,
                asyncio=SimpleNamespace(**vars(asyncio) | {"sleep": clock.sleep}),
                _after_model_calls=parked,
            ),
        ]


@asynccontextmanager
async def simulation(folder, kind, script, *, entry=None, config=None, mode="normal", **options):
    """A session in `folder / "work"`, on a provider of `tests.doubles.billing`."""
    clock, home, work = Clock(), Home(folder / "home"), folder / "work"
    home.create()
    work.mkdir(exist_ok=True)
    with kind(lambda: clock.now.timestamp(), script) as provider, ExitStack() as stack:
        home.config.write_text(yaml.safe_dump({"models": {"main": provider.entry(**entry or {})}} | (config or {})))
        host = new_host(home)
        host.engine.environment = lambda _: {"SCRIPTED_KEY": KEY, "HOME": str(home.root), "PATH": "/usr/bin:/bin"}
        log = await host.logs.open(new_id())
        start = e.SessionStart(model="main", mode=mode, options=Options(cwd=str(work), **options))
        await log.append(1, e.Draft.of(new_id(), start))
        running = Simulation(clock, provider, host, log)
        for stand_in in running._stand_ins():
            stack.enter_context(stand_in)
        running.start()
        try:
            yield running
        finally:
            await running.halt()
            await host.close()
