"""What the worker keeps for the checkpoints of all sessions."""

import asyncio
import logging
from collections.abc import Coroutine
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.workspace.checkpoints.pruning import prune
from vamp.activities.workspace.checkpoints.recorder import Recorder
from vamp.activities.workspace.checkpoints.records import store_name
from vamp.activities.workspace.checkpoints.store import Store
from vamp.activities.workspace.files.paths import Workspace
from vamp.settings.home import Home


class Checkpoints:
    def __init__(self, home: Home) -> None:
        self.home = home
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

    def store_of(self, workspace: Workspace) -> Store:
        return self.store(store_name(workspace.root), workspace.root)

    def recorder(self, workspace: Workspace, log: SessionLog, turn_id: str) -> Recorder:
        recorder = self.recorders.get(log.session)
        if not recorder or recorder.turn_id != turn_id:
            recorder = self.recorders[log.session] = self.new_recorder(workspace, log, turn_id)
        self.at_work[log.session] = recorder
        return recorder

    def new_recorder(self, workspace: Workspace, log: SessionLog, turn_id: str) -> Recorder:
        in_background = partial(self.in_background, session=log.session)
        return Recorder(workspace, turn_id, self.store_of(workspace), in_background, self.everyone)

    def everyone(self) -> list[Recorder]:
        return list(self.recorders.values())

    async def prune_all(self) -> None:
        """Every store, also of workspaces that are no longer used."""
        for folder in [each for each in self.folder.glob("*") if each.is_dir()]:
            await prune(self.home, self.store(folder.name))

    def drop_recorder(self, session: str) -> None:
        self.recorders.pop(session, None)
        self.at_work.pop(session, None)

    async def abandon(self, session: str) -> None:
        self.drop_recorder(session)
        await _cancel([task for task, owner in self.tasks.items() if owner == session])

    def in_background(self, work: Coroutine[Any, Any, None], session: str | None = None) -> asyncio.Task[None]:
        self.tasks[task := asyncio.create_task(work)] = session
        task.add_done_callback(self._finished)
        return task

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
