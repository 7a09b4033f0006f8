"""A session's events, in memory and on disk. It takes each uuid once."""

import asyncio
import errno
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from vamp import __version__
from vamp.activities.base.log.exporter import Exporter
from vamp.activities.base.log.feed import Feed
from vamp.protocol import events as e
from vamp.protocol.live import Notice, Recorded
from vamp.protocol.tree import Tree
from vamp.settings.disk import DISK_FULL
from vamp.settings.home import Home
from vamp.settings.repository import git_dir, git_entry

DISK_RETRY_SECONDS = 0.5
SURFACING = (e.InterruptRequest, e.InterruptResponse, e.TurnEnd)  # what a parent's followers see of a sub-agent


class SessionLog:
    def __init__(self, home: Home, session: str, tree: Tree | None = None, size: int = 0) -> None:
        self.session = session
        self.tree = tree or Tree()
        self.feed = Feed()
        self.exporter = Exporter(home, session, size)
        self.observer: Callable[[SessionLog], None] = lambda _: None
        self.surface: Callable[[SessionLog, Notice | Recorded], None] = lambda *_: None
        self._changed = asyncio.Event()
        self._writing = asyncio.Lock()

    async def append(self, branch: int, *drafts: e.Draft, parent: str | None = None) -> list[e.Event]:
        """Appends to the branch's head, or to `parent` for a jump. Waits while the disk is full."""
        async with self._writing:
            events = self._place(branch, [draft for draft in drafts if draft.uuid not in self.tree.by_uuid], parent)
            if events:
                await self._export(events)
                self._take(events)
        return [self.tree.by_uuid[draft.uuid] for draft in drafts]

    async def until(self, condition: Callable[[], object]) -> None:
        """Returns once `condition` holds. It is tested after each event."""
        while not condition():
            await self._changed.wait()

    def touch(self) -> None:
        """Tells the observer, and has those who wait test their conditions again."""
        self._changed.set()
        self._changed.clear()
        self.observer(self)

    async def until_idle(self) -> None:
        await self.until(lambda: self.tree.turn is None)

    def _place(self, branch: int, drafts: list[e.Draft], parent: str | None) -> list[e.Event]:
        state = self.tree.states.get(branch)
        parent, cwd = parent or (state.head if state else None), state.options.cwd if state else ""
        events = []
        for seq, draft in enumerate(drafts, self.tree.seq + 1):
            if isinstance(draft.data, e.SessionStart | e.Settings | e.Fork):
                cwd = draft.data.options.cwd
            events.append(
                e.Event(
                    type=draft.type,
                    uuid=draft.uuid,
                    data=draft.data,
                    parentUuid=parent,
                    sessionId=self.session,
                    timestamp=datetime.now(UTC),
                    cwd=cwd,
                    version=__version__,
                    gitBranch=git_branch(Path(cwd)),
                    branch=branch,
                    seq=seq,
                    more=draft is not drafts[-1],
                )
            )
            parent = draft.uuid
        return events

    async def _export(self, events: list[e.Event]) -> None:
        told = False
        while True:
            try:
                return self.exporter.append(self.tree, events)
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    self.feed.remind(DISK_FULL)
                elif not told:
                    text = f"Cannot save the session: {error.strerror}. Work goes on as soon as that is mended."
                    self.feed.publish(Notice(text=text))
                    self.surface(self, Notice(text=text))
                    told = True
                await asyncio.sleep(DISK_RETRY_SECONDS)

    def _take(self, events: list[e.Event]) -> None:
        status = self.tree.events and self.tree.state.status
        for event in events:
            self.tree.add(event)
        with suppress(OSError):  # both are derived, and the next event writes them again
            self.exporter.write_head(self.tree)
            if not status == self.tree.state.status == "running":
                self.exporter.sync()
                self.exporter.write_summary(self.tree)
        for event in events:
            self.feed.publish(Recorded(event=event))
            if isinstance(event.data, SURFACING):
                self.surface(self, Recorded(event=event))
        self.touch()


def git_branch(folder: Path) -> str | None:
    with suppress(OSError, ValueError):
        if (entry := git_entry(folder)) and (git := git_dir(entry)):
            head = (git / "HEAD").read_text().strip()
            return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None
    return None
