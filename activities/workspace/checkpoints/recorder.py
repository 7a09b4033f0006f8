"""Records what one turn changes, apart from what the user changes meanwhile."""

import asyncio
import os
import time
from collections.abc import Callable, Coroutine, Generator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.sandbox.paths import hidden_paths
from vamp.activities.workspace.checkpoints.changes import Change, Version, is_under, mode_of, on_disk
from vamp.activities.workspace.checkpoints.limits import Limits
from vamp.activities.workspace.checkpoints.records import Record, Span, record_file
from vamp.activities.workspace.checkpoints.snapshots import Camera, Snapshot
from vamp.activities.workspace.checkpoints.store import Store, compare, put
from vamp.activities.workspace.checkpoints.wording import listed
from vamp.activities.workspace.files.disk import MOST_EDIT_BYTES
from vamp.activities.workspace.files.paths import Workspace
from vamp.protocol.errors import VampError
from vamp.protocol.state import Turn

LIMITS = Limits()
MOST_SECONDS = 60  # for one snapshot
SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 0.5  # seconds

Background = Callable[[Coroutine[Any, Any, None]], object]


class Recorder:
    """A span opens before a change. It closes when the agent has paused for a while: for the model, or a person.

    Steps in quick succession share a span, so snapshots take a small share of any turn's time.
    """

    def __init__(
        self, workspace: Workspace, log: SessionLog, turn_id: str, store: Store, in_background: Background
    ) -> None:
        self.workspace, self.log, self.turn_id, self.store = workspace, log, turn_id, store
        self._in_background = in_background
        self.file = record_file(workspace.site, turn_id)
        self.record = Record.load(self.file)
        self._lock = asyncio.Lock()
        self._camera: Camera | None = None
        self._actions = 0
        self._pause = SHORTEST_PAUSE

    async def start(self) -> None:
        async with self._lock:
            if not self.record.start and (snapshot := await self.snapshot()):
                await self._save(start=replace(snapshot, unknown=[]))

    async def open(self) -> None:
        self._actions += 1
        async with self._lock:
            if not self.record.span:
                before = await self.snapshot()
                start = self.record.start or (before and replace(before, unknown=[]))
                await self._save(start=start, span=Span(before))
        self._in_background(self._close_after(self._actions, self.log.tree.seq))

    async def cover(self, path: Path) -> None:
        """Keeps the present version of a file that is about to be edited, where the snapshot has not."""
        async with self._lock:
            if not (span := self.record.span) or str(path) in span.extra:
                return
            # A file that doesn't exist yet may turn out to be ignored.
            if not os.path.lexists(path) or not self._sees(span.before, str(path)):
                with self._best_effort():
                    version = await self._stored(path)
                    await self._save(span=Span(span.before, span.extra | {str(path): version}))

    async def close(self) -> None:
        self._actions += 1
        if self.record.span:  # else a turn that changed nothing would wait for the snapshot in the background
            async with self._lock:
                await self._close()

    async def pending(self) -> list[Change]:
        """What has changed in the open span."""
        if not (span := self.record.span):
            return []
        changes: dict[str, Change] = {}
        after = span.before and await self.snapshot()
        if span.before and after and after.root != span.before.root:  # it has become part of a repository
            after, self.record.incomplete = None, True
        if span.before and after:
            found = []
            with self._best_effort():
                async with self.store.opened() as git:
                    found = await compare(git, Path(after.root), span.before.commit, after.commit)
            # A file that has only come into view, or gone out of it, was neither created nor deleted.
            changes = {
                change.path: change
                for change in found
                if (change.before or self._sees(span.before, change.path))
                and (change.after or self._sees(after, change.path))
            }
        for path, before in span.extra.items():
            if not (self._sees(span.before, path) and self._sees(after, path)):
                with self._best_effort():
                    changes[path] = Change(path, before, await self._stored(Path(path)))
        return [change for change in changes.values() if change.before != change.after]

    def _sees(self, snapshot: Snapshot | None, path: str) -> bool:
        inside = path.startswith(os.path.join(self.store.workspace, ""))
        return bool(inside and snapshot and not is_under(path, snapshot.blind_spots))

    async def snapshot(self) -> Snapshot | None:
        if self.record.incomplete:
            return None
        workspace, began = self.workspace, time.monotonic()
        with self._best_effort():
            async with asyncio.timeout(MOST_SECONDS):
                self._camera = self._camera or await Camera.of(
                    self.store, workspace.site.env, LIMITS, hidden_paths(workspace.site)
                )
                snapshot = await self._camera.take()
            self._pause = min(max(SHORTEST_PAUSE, 2 * (time.monotonic() - began)), LONGEST_PAUSE)
            if snapshot.left_out:
                self.record.left_out = sorted({*self.record.left_out, *snapshot.left_out})
                workspace.notice(
                    f"Checkpoints leave out {listed(workspace, snapshot.left_out)}. Their limits: {LIMITS}."
                )
            return snapshot
        return None

    @contextmanager
    def _best_effort(self) -> Generator[None]:
        """Work goes on without a checkpoint, and the user is told."""
        try:
            yield
        except (VampError, OSError) as error:
            cause = str(error) or f"It took over {MOST_SECONDS} s."
            self.workspace.notice(f"A checkpoint failed, so not all of this turn can be undone. {cause}")
            self.record.incomplete = True

    async def _close_after(self, action: int, seq: int) -> None:
        log = self.log
        await log.until(lambda: action != self._actions or (log.tree.seq > seq and _is_paused(log.tree.state.turn)))
        await asyncio.sleep(self._pause)
        async with self._lock:
            if action == self._actions:
                await self._close()

    async def _close(self) -> None:
        if self.record.span:
            changes = await self.pending()
            await self._save(changes=self.record.changes + changes, span=None)

    async def _stored(self, path: Path) -> Version:
        if path.is_file() and path.lstat().st_size > MOST_EDIT_BYTES:
            raise OSError(f"{path} is too large.")
        version, content = await asyncio.to_thread(on_disk, path)
        if version:
            async with self.store.opened() as git:
                await put(git, mode_of(version), content)
        return version

    async def _save(self, **fields: Any) -> None:
        earlier, self.record = self.record, replace(self.record, **fields)  # first: a stop doesn't stop the thread
        try:
            await asyncio.to_thread(self.record.save, self.file)
        except OSError:
            self.record = earlier
            raise


def has_sub_agents(turn: Turn) -> bool:
    """They go on working while their parent waits for an approval."""
    return any(call.name == "spawn_agent" for call in turn.calls)


def _is_paused(turn: Turn | None) -> bool:
    return not turn or not turn.calls or bool(turn.approval and not has_sub_agents(turn))
