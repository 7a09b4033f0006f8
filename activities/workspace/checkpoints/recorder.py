"""Records what one turn changes, apart from what the user and other sessions change meanwhile."""

import asyncio
import os
import time
from collections.abc import Callable, Coroutine, Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vamp.activities.workspace.checkpoints import camera
from vamp.activities.workspace.checkpoints.authors import divide
from vamp.activities.workspace.checkpoints.changes import Change, Version, is_folder, is_kept, is_under, status_of
from vamp.activities.workspace.checkpoints.limits import gathered
from vamp.activities.workspace.checkpoints.objects import Objects, in_thread
from vamp.activities.workspace.checkpoints.rebuildable import is_cache
from vamp.activities.workspace.checkpoints.records import Record, Span, record_file
from vamp.activities.workspace.checkpoints.refs import moved_refs
from vamp.activities.workspace.checkpoints.scanning import TICK, Snapshot
from vamp.activities.workspace.checkpoints.store import Store
from vamp.activities.workspace.checkpoints.trees import changes_since_tree
from vamp.activities.workspace.checkpoints.wording import listed
from vamp.activities.workspace.files.disk import folder_of
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import Git
from vamp.protocol.errors import VampError
from vamp.settings.home import write_private

PAUSE, LONG_WAIT = 0.1, 3  # seconds

Background = Callable[[Coroutine[Any, Any, None]], object]


class Recorder:
    """An edit says what it changes. For a command, a span opens with one snapshot and closes with another.

    Commands in quick succession share a span, so snapshots take a small share of any turn's time.
    """

    def __init__(
        self,
        workspace: Workspace,
        turn_id: str,
        store: Store,
        in_background: Background,
        everyone: Callable[[], Iterable[Recorder]],
    ) -> None:
        self.workspace, self.turn_id, self.store = workspace, turn_id, store
        self._in_background, self._everyone = in_background, everyone
        self.camera = camera.Camera(workspace.site)
        self.file = record_file(workspace.site, turn_id)
        self.record = Record.load(self.file)
        self.acting: dict[str, bool] = {}  # the calls that are under way, and whether each runs commands
        self._lock, self._saving = asyncio.Lock(), asyncio.Lock()
        self._calls = 0

    async def start(self) -> None:
        if not (self.record.moment or self.record.tree):
            with self._best_effort():
                async with self.store.opened() as git:
                    await self._snapshot(git)
                    await self._save()

    async def enter(self, call: str, *, commands: bool) -> None:
        self._calls += 1
        self.acting[call] = commands
        for other in self._neighbours() if commands else ():
            await other.rest()
        async with self._lock:
            if commands and not (self.record.span or self.record.incomplete):
                with self._best_effort(), self._explaining_a_wait():
                    async with self.store.opened() as git:
                        before = await self._snapshot(git)
                        self.record.span = Span(before.moment, time.time_ns(), before.repositories, self.at_risk())
                        await self._save()

    async def cover(self, path: Path) -> None:
        """Keeps the present version of a file that is about to be edited, and notes the folders that it lacks."""
        async with self._lock, self.store.adding() as git:
            paths = [str(each) for each in (path, *path.parents) if each == path or not os.path.lexists(each)]
            self.record.editing = await in_thread(lambda: _versions(git, paths)) | self.record.editing
            await self._save()

    async def leave(self, call: str) -> None:
        self.acting.pop(call, None)
        async with self._lock:
            with self._best_effort():
                await self._settle_edits()
        if any(other.record.span for other in self._neighbours()):
            await self.rest()  # the shorter the span, the less of their work can fall into it
        elif self.record.span and not self.record.has_jobs:
            self._in_background(self._rest_after(self._calls))

    async def rest(self) -> None:
        """Closes the span, unless a call is under way."""
        if self.record.span and not self.acting:
            async with self._lock:
                if not self.acting:
                    await self._close()

    async def close(self) -> None:
        async with self._lock:
            await self._close()
        self.acting.clear()

    def at_risk(self) -> list[str]:
        """What undo could not bring back, if a command changed it. What the turn itself has made doesn't count."""
        if self.record.incomplete:
            return sorted(self.camera.roots)
        if self.record.span:
            return self.record.span.at_risk
        made = {each.path for each in self.record.changes if each.before is None and not is_kept(each.after)}
        return gathered(path for path in self.store.unkept if path not in made and is_under(path, self.camera.roots))

    async def pending(self) -> list[Change]:
        """What has changed in the open span."""
        if span := self.record.span:
            with self._best_effort():
                return divide((await self._seen(span))[0], span.known)[0]
        return []

    async def _snapshot(self, git: Git) -> Snapshot:
        snapshot = await self.camera.take(git)
        self.record.moment = self.record.moment or snapshot.moment
        self.store.unkept = snapshot.unkept
        if shown := [path for path in snapshot.unkept if not is_under(path, snapshot.repositories)]:
            self.workspace.notice(
                f"Checkpoints leave out {listed(self.workspace, gathered(shown, 10))}, so a command must ask before "
                f"it changes anything there. Their limits: {camera.LIMITS}."
            )
        return snapshot

    async def _seen(self, span: Span) -> tuple[dict[str, Change], Snapshot]:
        if span.tree:
            found = await changes_since_tree(self.store, self.workspace.site, self.record, span.tree)
            return {change.path: change for change in found}, Snapshot()
        async with self.store.opened() as git:
            after = await self._snapshot(git)
            return await self.camera.since(git, span.moment, [change.path for change, _ in span.known]), after

    async def _rest_after(self, calls: int) -> None:
        await asyncio.sleep(PAUSE)
        if calls == self._calls:
            await self.rest()

    async def _settle_edits(self) -> None:
        if editing := self.record.editing:
            async with self.store.adding() as git:
                now = await in_thread(lambda: _versions(git, editing))
                edits = [Change(path, before, now[path]) for path, before in editing.items() if before != now[path]]
                self.record.editing = {}
                if self.record.span:
                    self.record.span.known += [(edit, True) for edit in edits]
                else:
                    self.record.changes += edits
                await tell(self._neighbours(), edits)
                await self._save()

    async def _close(self) -> None:
        if not self.record.is_open:
            return
        with self._best_effort():
            await self._settle_edits()
        if span := self.record.span:
            with self._best_effort():
                await self._close_span(span)
        if span := self.record.span:  # the edits at least are known
            self.record.changes += divide({}, span.known)[0]
            self.record.span = None
        await self._save()

    async def _close_span(self, span: Span) -> None:
        record, (seen, after) = self.record, await self._seen(span)
        for other in self._neighbours():
            await self._contest(span, seen, other)
        editing = {path: before for other in self._neighbours() for path, before in other.record.editing.items()}
        under_way = [(Change(path, editing[path], seen[path].after), False) for path in editing.keys() & seen.keys()]
        own, commanded = divide(seen, span.known + under_way)
        repositories = {*span.repositories, *after.repositories}
        if any(is_under(change.path, repositories) for change in commanded):
            async with self.store.adding() as git:
                record.refs += await in_thread(lambda: moved_refs(git, repositories, commanded))
        record.span = None
        record.changes += own
        record.commanded = sorted({*record.commanded, *(change.path for change in commanded)})
        record.repositories = sorted({*record.repositories, *repositories})
        record.rebuildable = gathered(
            {*record.rebuildable, *(each for each in after.rebuildable if not is_cache(each))}
        )
        record.periods.append((span.opened - TICK // 2, time.time_ns()))
        await tell((each for each in self._neighbours() if _opened(each) < span.opened), commanded)

    async def _contest(self, span: Span, seen: dict[str, Change], other: Recorder) -> None:
        """A span that lies within another takes what changed in it. If two only overlap, nobody can tell."""
        if (theirs := other.record.span) and theirs.opened > span.opened:
            _, found = divide((await other._seen(theirs))[0], theirs.known)
            contested = [each for each in found if each.path in seen and seen[each.path].after == each.after]
            for recorder in (self, other):
                recorder.record.contested += [each for each in contested if not is_folder(each.before or each.after)]
            await tell((self, other), contested)

    def _neighbours(self) -> list[Recorder]:
        """Those of the other sessions that work in any of the same folders."""
        own = self.camera.folders
        return [
            other
            for other in self._everyone()
            if other.file != self.file and other.record.is_open and _overlap(own, other.camera.folders)
        ]

    @contextmanager
    def _best_effort(self) -> Generator[None]:
        try:
            yield
        except (VampError, OSError) as error:
            self.workspace.notice(f"A checkpoint failed, so commands must ask before they change files. {error}")
            self.record.incomplete = True

    @contextmanager
    def _explaining_a_wait(self) -> Generator[None]:
        notice = "The command waits for a checkpoint of the files. A workspace's first takes the longest."
        timer = asyncio.get_running_loop().call_later(LONG_WAIT, self.workspace.notice, notice)
        try:
            yield
        finally:
            timer.cancel()

    async def _save(self) -> None:
        async with self._saving:
            content = self.record.encoded()
            await in_thread(lambda: write_private(self.file, content, sync=True))


async def tell(recorders: Iterable[Recorder], changes: list[Change]) -> None:
    """These changes are not the work of their commands."""
    told = [(recorder, span) for recorder in recorders if changes and (span := recorder.record.span)]
    for _, span in told:
        span.known += [(change, False) for change in changes]
    for recorder, _ in told:
        await recorder._save()


def _opened(recorder: Recorder) -> int:
    return recorder.record.span.opened if recorder.record.span else 0


def _overlap(one: set[str], other: set[str]) -> bool:
    return any(is_under(each, other) for each in one) or any(is_under(each, one) for each in other)


def _versions(git: Git, paths: Iterable[str]) -> dict[str, Version]:
    versions: dict[str, Version] = dict.fromkeys(paths)
    with Objects(git) as objects:
        for path in filter(status_of, versions):
            with folder_of(Path(path)) as folder:
                versions[path] = objects.keep(folder, os.path.basename(path))
    return versions
