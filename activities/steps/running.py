"""Effects in flight. They belong to the worker, so a retry joins one instead of starting it again."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from itertools import takewhile
from typing import Any

from vamp.protocol.steps import Outcome

Work = Callable[[], Coroutine[Any, Any, Outcome]]


class Running:
    def __init__(self) -> None:
        self.halting: set[str] = set()  # sessions whose turn is being stopped: nothing new starts
        self._tasks: dict[str, dict[str, asyncio.Task[Outcome]]] = {}
        self._begun: dict[str, tuple[str, asyncio.Task[Outcome]]] = {}  # before its activity, and maybe over
        self._background: set[asyncio.Task[Any]] = set()

    def of(self, session: str) -> dict[str, asyncio.Task[Outcome]]:
        return dict(self._tasks.get(session, {}))

    def begin(self, session: str, key: str, work: Work) -> None:
        """Its outcome is kept until its activity comes, or one that shows that the workflow has decided otherwise."""
        if task := self._claim(session, key) or self.start(session, key, work):
            self._begun[session] = key, task

    async def join(self, session: str, key: str, work: Work, patience: float | None) -> Outcome:
        task = self._claim(session, key) or self.start(session, key, work)
        if task is None:
            return Outcome(behind=True)
        await asyncio.wait([task], timeout=patience)
        if not task.done():
            return Outcome(unfinished=True)
        return Outcome(behind=True) if task.cancelled() else task.result().model_copy()

    async def after_earlier(self, session: str) -> None:
        """Waits, from within an effect, for the session's effects that began before it."""
        if earlier := list(takewhile(lambda task: task is not asyncio.current_task(), self.of(session).values())):
            await asyncio.wait(earlier)

    async def cancel(self, session: str, kinds: tuple[str, ...]) -> None:
        """Returns when the session's effects whose keys start with one of these have ended."""
        if tasks := [task for key, task in self.of(session).items() if key.startswith(kinds) and task.cancel()]:
            await asyncio.wait(tasks)

    def in_background(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._reap)

    def start(self, session: str, key: str, work: Work) -> asyncio.Task[Outcome] | None:
        """Unless it is in flight already."""
        task = self.of(session).get(key)
        if task is None and session not in self.halting:
            task = self._tasks.setdefault(session, {})[key] = asyncio.create_task(work())
            task.add_done_callback(lambda _: self._forget(session, key))
        return task

    def _claim(self, session: str, key: str) -> asyncio.Task[Outcome] | None:
        begun, task = self._begun.pop(session, ("", None))
        return task if begun == key else None

    def _forget(self, session: str, key: str) -> None:
        del self._tasks[session][key]
        if not self._tasks[session]:
            del self._tasks[session]

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._background.remove(task)
        if not task.cancelled() and task.exception():
            logging.getLogger(__name__).error("Background work failed", exc_info=task.exception())
