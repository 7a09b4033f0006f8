"""What the worker keeps for the checkpoints of all sessions."""

import asyncio
import logging
from collections.abc import Coroutine
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from vamp.activities.steps.session import Session
from vamp.activities.warm import Resource
from vamp.activities.workspace.checkpoints.recorder import Recorder
from vamp.activities.workspace.checkpoints.records import store_name
from vamp.activities.workspace.checkpoints.store import Store
from vamp.settings.home import Home


class Checkpoints(Resource):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.folder = home.root / "checkpoints"
        self.recorders: WeakValueDictionary[str, Recorder] = WeakValueDictionary()  # by session
        self.at_work: dict[str, Recorder] = {}  # each keeps its session in memory, so not one that waits for a person
        self.tasks: dict[asyncio.Task[None], str | None] = {}  # with the session that each works for
        self.adding_worktree = asyncio.Lock()  # git trips over one that is half made
        self._stores: dict[str, Store] = {}

    def store(self, name: str, workspace: Path | None = None) -> Store:
        store = self._stores.setdefault(name, Store(self.folder / name, self.folder))
        store.workspace = workspace or store.workspace
        return store

    def store_of(self, session: Session) -> Store:
        workspace = session.workspace.resolve()
        return self.store(store_name(workspace), workspace)

    def recorder(self, session: Session, turn_id: str) -> Recorder:
        recorder = self.recorders.get(session.id)
        if not recorder or recorder.turn_id != turn_id:
            recorder = self.recorders[session.id] = self.new_recorder(session, turn_id)
        self.at_work[session.id] = recorder
        return recorder

    def new_recorder(self, session: Session, turn_id: str) -> Recorder:
        return Recorder(session, turn_id, self.store_of(session), lambda work: self.in_background(work, session.id))

    def drop_recorder(self, session: Session) -> None:
        self.recorders.pop(session.id, None)
        self.at_work.pop(session.id, None)

    async def abandon(self, session: Session) -> None:
        self.drop_recorder(session)
        await _cancel([task for task, owner in self.tasks.items() if owner == session.id])

    def in_background(self, work: Coroutine[Any, Any, None], session: str | None = None) -> None:
        self.tasks[task := asyncio.create_task(work)] = session
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        del self.tasks[task]
        if not task.cancelled() and (error := task.exception()):
            logging.getLogger(__name__).error("Work on checkpoints failed", exc_info=error)

    async def close(self) -> None:
        await _cancel(list(self.tasks))


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
