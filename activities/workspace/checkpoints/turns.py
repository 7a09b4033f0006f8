"""What a turn's steps ask of checkpoints. Each may be entered again after a kill."""

import asyncio
import os
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vamp.activities.base.journal import Operation
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.workspace.checkpoints.applying import RolledBack, change_files, explained
from vamp.activities.workspace.checkpoints.changes import Change, object_of
from vamp.activities.workspace.checkpoints.objects import Objects, in_thread
from vamp.activities.workspace.checkpoints.planning import Plan, plan
from vamp.activities.workspace.checkpoints.pruning import DAY, prune
from vamp.activities.workspace.checkpoints.recorder import Recorder, tell
from vamp.activities.workspace.checkpoints.records import Record, record_file
from vamp.activities.workspace.checkpoints.repositories import repository_of
from vamp.activities.workspace.checkpoints.resource import Checkpoints
from vamp.activities.workspace.checkpoints.store import Store
from vamp.activities.workspace.checkpoints.undoing import Move
from vamp.activities.workspace.checkpoints.wording import as_diff, listed
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import Git
from vamp.protocol.base import stable_id
from vamp.protocol.errors import VampError
from vamp.settings.home import private_dir, write_private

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

    async def before_change(self, turn_id: str, call: str = "", *, commands: bool = True) -> None:
        """A call that runs no `commands` needs no snapshot, but must name each of its files to `before_edit`."""
        await self._recorder(turn_id).enter(call, commands=commands)

    async def before_edit(self, path: Path) -> None:
        if recorder := self._current:
            await recorder.cover(path)

    async def after_change(self, call: str = "") -> None:
        if (recorder := self._current) and call in recorder.acting:
            await recorder.leave(call)

    def before_job(self) -> None:
        """It will change files while the model thinks, too."""
        if recorder := self._current:
            recorder.record.has_jobs = True

    def at_risk(self) -> list[str]:
        """What a command may only read, since undo could not bring it back."""
        return recorder.at_risk() if (recorder := self._current) else []

    async def before_wait(self) -> None:
        """A person is about to be asked, and may save a file the moment that they see the question."""
        if (recorder := self._current) and not recorder.acting:  # sub-agents go on working
            await recorder.rest()
            self.checkpoints.at_work.pop(self.log.session, None)

    async def end(self, turn_id: str) -> None:
        recorder = self._recorder(turn_id)
        try:
            await recorder.close()
        finally:
            self.checkpoints.drop_recorder(self.log.session)
        if recorder.file.exists():
            self.checkpoints.in_background(_tidy(self.checkpoints, recorder.store.folder.name))

    async def move(
        self, operation: Operation, *, back: Sequence[str] = (), forth: Sequence[str] = (), spared: Collection[str] = ()
    ) -> str:
        """Takes some turns' changes back, then makes others' again: all of it or none. Returns a report."""
        records = await self._closed(back), await self._closed(forth)
        for id in (*back, *forth):  # its age counts anew, so that this move can be reversed for just as long
            with suppress(OSError):
                os.utime(record_file(self.workspace.site, id))
        copies = self.workspace.site.data / "conflicts" / stable_id(operation.id)[:8]

        def planned(objects: Objects) -> tuple[Plan, str]:
            move = Move(self.workspace, objects, *records, spared)
            return move.plan, move.report(copies)

        async with self.checkpoints.store_of(self.workspace).opened() as git:
            return (await self._carry_out(git, operation, planned))[1]

    async def adopt(self, operation: Operation, turn_id: str, changes: Sequence[Change], source: Store) -> None:
        """Makes changes that were made elsewhere, all or none. Undoing the turn then takes them back."""

        def planned(objects: Objects) -> tuple[Plan, str]:
            if conflicts := (made := plan(objects, changes, {str(self.workspace.root)})).conflicts:
                names = listed(self.workspace, (each.path for each in conflicts))
                raise VampError(f"The changes no longer apply, so nothing was changed. Others are in the way: {names}.")
            return made, ""

        async with self.checkpoints.store_of(self.workspace).opened() as git:
            async with source.opened() as theirs:
                names = "".join(f"{name}\n" for change in changes for each in change[1:] if (name := object_of(each)))
                packs = private_dir(git.root / "objects/pack")
                await theirs("pack-objects", "-q", "--window=0", packs / "pack", input=names.encode())
            steps, _ = await self._carry_out(git, operation, planned)
            await asyncio.to_thread(Record(changes=steps).save, record_file(self.workspace.site, turn_id))

    async def _carry_out(
        self, git: Git, operation: Operation, planned: Callable[[Objects], tuple[Plan, str]]
    ) -> tuple[list[Change], str]:
        def work() -> tuple[list[Change], str]:
            if not (noted := operation.recall("move")):
                try:
                    with Objects(git) as objects:
                        made, report = planned(objects)
                    # Before any file changes, so that a retry finishes the very same plan.
                    operation.note("move", noted := {"steps": list(made.steps.values()), "report": report})
                except OSError as error:
                    raise RolledBack(explained(error)) from None
            change_files(git, operation, steps := [Change(*each) for each in noted["steps"]])
            return steps, noted["report"]

        steps, report = await in_thread(work)
        with suppress(OSError):  # the files have moved, and that must be known
            await tell(self.checkpoints.everyone(), steps)
        return steps, report

    async def unasked(self, back: Sequence[str]) -> list[str]:
        """The files that taking these turns back would change, and that no edit tool had changed."""
        records = await self._closed(back)

        def look(git: Git) -> list[str]:
            with Objects(git) as objects:
                return sorted(Move(self.workspace, objects, records, []).unasked())

        async with self.checkpoints.store_of(self.workspace).opened() as git:
            return [self.workspace.shown(Path(path)) for path in await in_thread(lambda: look(git))]

    async def diff(self, turn_ids: Sequence[str]) -> str:
        """Includes what a running turn has changed so far."""
        records, changes, repositories = await self._records(turn_ids), [], set[str]()
        for id, record in records.items():
            changes += record.changes
            repositories |= {*record.repositories, *(record.span.repositories if record.span else ())}
            if record.span:
                changes += await self.checkpoints.new_recorder(self.workspace, self.log, id).pending()
        if any(record.pruned for record in records.values()):
            self.workspace.notice("Old checkpoints have been pruned, so the diff lacks the earliest turns.")
        if not (changes := [each for each in changes if not repository_of(each.path, repositories)]):
            return ""
        async with self.checkpoints.store_of(self.workspace).adding() as git:
            return await in_thread(lambda: as_diff(self.workspace, git, changes))

    async def forget(self) -> None:
        """Removes all that only this session's checkpoints hold."""
        await self.checkpoints.abandon(self.log.session)
        folder = self.workspace.site.data / "checkpoints"
        for records in list(folder.glob("*")):
            for file in list(records.iterdir()):
                file.unlink()
            await prune(self.checkpoints.home, self.checkpoints.store(records.name), thorough=True)
        shutil.rmtree(folder, ignore_errors=True)

    @property
    def _current(self) -> Recorder | None:
        return self.checkpoints.recorders.get(self.log.session)

    def _recorder(self, turn_id: str) -> Recorder:
        return self.checkpoints.recorder(self.workspace, self.log, turn_id)

    async def _records(self, turn_ids: Sequence[str]) -> dict[str, Record]:
        site = self.workspace.site
        return await asyncio.to_thread(lambda: {id: Record.load(record_file(site, id)) for id in turn_ids})

    async def _closed(self, turn_ids: Sequence[str]) -> list[Record]:
        records = await self._records(turn_ids)
        for id in [id for id, record in records.items() if record.is_open]:
            await self.end(id)
            records |= await self._records([id])
        return list(records.values())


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
