"""What a turn's steps ask of checkpoints. Each may be entered again after a kill."""

import asyncio
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vamp.activities.base.journal import Operation
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.workspace.checkpoints.pruning import DAY, prune
from vamp.activities.workspace.checkpoints.recorder import Recorder, has_sub_agents
from vamp.activities.workspace.checkpoints.records import Record, record_file
from vamp.activities.workspace.checkpoints.resource import Checkpoints
from vamp.activities.workspace.checkpoints.undoing import move
from vamp.activities.workspace.checkpoints.wording import as_diff
from vamp.activities.workspace.files.paths import Workspace
from vamp.settings.home import write_private

HEAD_START = 0.15  # seconds in which the first model call has the machine to itself
PRUNE_EVERY = 600  # seconds, for a store in use


@dataclass(frozen=True)
class Turns:
    """One session's checkpoints. Turns are given oldest first."""

    checkpoints: Checkpoints
    workspace: Workspace
    log: SessionLog

    async def begin(self, turn_id: str) -> None:
        """Takes the snapshot that forks start from. That also makes the next one quick."""
        await asyncio.wait([self.checkpoints.in_background(_start(self._recorder(turn_id)), self.log.session)])

    async def before_change(self, turn_id: str) -> None:
        await self._recorder(turn_id).open()

    async def before_edit(self, path: Path) -> None:
        """Covers a file that an edit tool is about to change, even if it is ignored or in an added folder."""
        if recorder := self.checkpoints.recorders.get(self.log.session):
            await recorder.cover(path)

    async def before_wait(self) -> None:
        """A person is about to be asked, and may save a file the moment that they see the question."""
        turn = self.log.tree.turn
        if turn and (recorder := self.checkpoints.recorders.get(self.log.session)) and not has_sub_agents(turn):
            await recorder.close()
            self.checkpoints.at_work.pop(self.log.session, None)

    async def end(self, turn_id: str) -> None:
        recorder = self._recorder(turn_id)
        self.checkpoints.drop_recorder(self.log.session)
        await recorder.close()
        if recorder.record.start:
            self.checkpoints.in_background(_tidy(self.checkpoints, recorder.store.folder.name))

    async def move(self, operation: Operation, turn_ids: Sequence[str], *, back: bool) -> str:
        """Takes these turns' changes back, or makes them again. Returns a report for the user."""
        records = await self._records(turn_ids)
        for id in [id for id, record in records.items() if record.span]:
            await self.end(id)
            records |= await self._records([id])
        async with self.checkpoints.store_of(self.workspace).opened() as git:
            return await move(self.workspace, git, operation, list(records.values()), back=back)

    async def diff(self, turn_ids: Sequence[str]) -> str:
        """Includes what a running turn has changed so far."""
        records, changes = await self._records(turn_ids), []
        for id, record in records.items():
            changes += record.changes
            if record.span:
                changes += await self.checkpoints.new_recorder(self.workspace, self.log, id).pending()
        if any(record.pruned for record in records.values()):
            self.workspace.notice("Old checkpoints have been pruned, so the diff lacks the earliest turns.")
        if not changes:
            return ""
        async with self.checkpoints.store_of(self.workspace).opened() as git:
            return await as_diff(self.workspace, git, changes)

    async def forget(self) -> None:
        """Removes all that only this session's checkpoints hold."""
        await self.checkpoints.abandon(self.log.session)
        folder = self.workspace.site.data / "checkpoints"
        for records in list(folder.glob("*")):
            for file in list(records.iterdir()):
                file.unlink()
            await prune(self.checkpoints.home, self.checkpoints.store(records.name), thorough=True)
        shutil.rmtree(folder, ignore_errors=True)

    def _recorder(self, turn_id: str) -> Recorder:
        return self.checkpoints.recorder(self.workspace, self.log, turn_id)

    async def _records(self, turn_ids: Sequence[str]) -> dict[str, Record]:
        site = self.workspace.site
        return await asyncio.to_thread(lambda: {id: Record.load(record_file(site, id)) for id in turn_ids})


async def _start(recorder: Recorder) -> None:
    await asyncio.sleep(HEAD_START)
    await recorder.start()


async def _tidy(checkpoints: Checkpoints, in_use: str) -> None:
    for folder in [each for each in checkpoints.folder.iterdir() if each.is_dir()]:
        mark = folder / "pruned"
        if not mark.exists():
            write_private(mark, b"")
        elif time.time() - mark.stat().st_mtime > (PRUNE_EVERY if folder.name == in_use else DAY):
            mark.touch()
            await prune(checkpoints.home, checkpoints.store(folder.name))
