"""Delivers signals to the current branch of a session, and sees to it that they take effect."""

import asyncio
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from weakref import WeakValueDictionary

from temporalio.service import RPCError

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.errands import refuse
from vamp.activities.steps.host import Host
from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.errors import Exit, UsageError
from vamp.protocol.signals import Compact, Configure, Errand, Message, Refusal, Signal, Stop
from vamp.protocol.steps import Start
from vamp.records.sessions import find_session
from vamp.settings.home import Home
from vamp.worker.environments import Environments
from vamp.worker.outbox import Outbox, has_settled
from vamp.worker.workflows import NOT_ALLOWED, RETRY_SECONDS, UNANSWERED, Workflows


class Sessions:
    def __init__(self, home: Home, workflows: Workflows, environments: Environments) -> None:
        self.home, self.workflows, self.environments = home, workflows, environments
        self.host = Host(home, self)
        self.outbox = Outbox(home)
        self.active: set[str] = set()  # those that should be moving without anybody's help
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def find(self, prefix: str) -> SessionLog:
        known = self.host.logs.peek(prefix)
        id = prefix if known and known.tree.events else self._resolve(prefix)
        log = await self.host.logs.open(id)
        if not log.tree.events:
            log = await self.host.logs.open(id, reaching=1)
        if not log.tree.events:
            if not self.outbox.of(id):
                self.host.logs.forget(id)  # it may yet be imported
            raise UsageError(f"No session has the id {prefix!r}. `vamp sessions` lists them.")
        log.exporter.mend(log.tree)
        self.tombstone(id).unlink(missing_ok=True)  # it has been imported again
        return log

    def _resolve(self, prefix: str) -> str:
        return prefix.lower() if is_session_id(prefix) else find_session(self.home, prefix)

    def lock(self, session: str) -> asyncio.Lock:
        """Held by a request that looks at the state and then sends a signal that depends on it."""
        return self._locks.setdefault(session, asyncio.Lock())

    def tombstone(self, session: str) -> Path:
        """Temporal deletes lazily, and a deleted session must not be rebuilt from what it still has."""
        return self.home.root / "deleted" / stable_id(session)

    def is_busy(self, log: SessionLog) -> bool:
        return bool(log.tree.turn) or any(isinstance(signal, Message) for signal in self.outbox.of(log.session))

    async def send(self, log: SessionLog, signal: Signal) -> None:
        if not has_settled(signal, log.tree):
            self.outbox.add(signal)
            await self.workflows.start(current(log), signal)

    async def deliver(self, log: SessionLog, signal: Signal) -> None:
        await self.send(log, signal)
        await log.until(lambda: has_settled(signal, log.tree))

    async def run_errand(self, log: SessionLog, errand: Errand) -> Refusal | None:
        """An update ends with its workflow, so it is sent until one has answered, or the log shows its effect."""
        self.outbox.add(errand)
        refusal = None
        while errand in self.outbox.of(log.session):
            try:
                refusal = await self.workflows.ask(current(log), errand)
                self.outbox.remove(errand)
            except UNANSWERED as error:
                if isinstance(error, RPCError) and error.status in NOT_ALLOWED:
                    self.outbox.remove(errand)
                    return Refusal(reason=f"Temporal refused a workflow update: {error}")
                logging.getLogger(__name__).debug("Asking again: %s", error)
                await asyncio.sleep(RETRY_SECONDS)
        return refusal

    def stop_compactions(self, log: SessionLog) -> bool:
        compactions = [signal for signal in self.outbox.of(log.session) if isinstance(signal, Compact)]
        stopped = Refusal(reason="The compaction was stopped.", status=Exit.STOPPED)
        for compaction in compactions:
            refuse(self.host.session(log), compaction, stopped)
            for task in self.host.running.of(log.session).values():
                task.cancel()
        return bool(compactions)

    async def configure(self, log: SessionLog, drafts: list[e.Draft]) -> None:
        """Settings go into the log at once, whatever step is running. The signal has the workflow catch up."""
        if drafts:
            await log.append(current(log).branch, *drafts)
            await self.workflows.start(current(log), Configure(id=drafts[-1].uuid, session=log.session, drafts=drafts))

    async def revive(self, log: SessionLog) -> None:
        """Starts the workflow if need be, and sends again what it may have lost."""
        await self.workflows.start(current(log))
        for signal in self.outbox.of(log.session):
            if isinstance(signal, Errand):
                self.host.running.in_background(self.run_errand(log, signal))
            else:
                await self.workflows.start(current(log), signal)

    # What follows is `vamp.activities.steps.engine.Engine`.

    async def history(self, session: str) -> list[e.Event]:
        return [] if self.tombstone(session).exists() else await self.workflows.events(session)

    async def stop(self, session: str) -> bool:
        log = await self.host.logs.open(session)
        await log.until(lambda: log.tree.turn or not self.is_busy(log))
        if not (turn := log.tree.turn):
            return False
        await self.deliver(log, Stop(id=stable_id(turn.id, "stop"), session=session, turn=turn.id))
        return True

    def review(self, log: SessionLog) -> None:
        for signal in self.outbox.of(log.session):
            if has_settled(signal, log.tree):
                self.outbox.remove(signal)
        turn = log.tree.turn
        self.host.hold.note_progress()
        if not (turn or self.outbox.of(log.session)):
            self.host.hold.drop({log.session})
        (self.active.add if turn and not turn.approval else self.active.discard)(log.session)

    def environment(self, session: str) -> dict[str, str]:
        return self.environments.of(session)

    def set_environment(self, session: str, env: Mapping[str, str]) -> None:
        self.environments.set(session, env)


def current(log: SessionLog) -> Start:
    return Start(session=log.session, branch=log.tree.current if log.tree.events else 1)


def is_session_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text, re.IGNORECASE) is not None
