"""Opens session logs, and mends a missing or torn file from history."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from weakref import WeakValueDictionary

from vamp.activities.base.log.exporter import encode
from vamp.activities.base.log.holes import filled
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.base.log.stored import Stored
from vamp.protocol.errors import VampError
from vamp.protocol.events import Event, SessionStart
from vamp.protocol.live import Notice, Recorded
from vamp.protocol.tree import Tree
from vamp.records.blobs import Blobs
from vamp.records.sessions import damage, finished
from vamp.settings.home import Home, private_dir

KEPT_IN_MEMORY = 48  # besides those in use


class Logs:
    def __init__(
        self, home: Home, history: Callable[[str], Awaitable[list[Event]]], observer: Callable[[SessionLog], None]
    ) -> None:
        self._home, self._history, self._observer = home, history, observer
        self._open: WeakValueDictionary[str, SessionLog] = WeakValueDictionary()
        self._loading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._recent: deque[SessionLog] = deque(maxlen=KEPT_IN_MEMORY)

    def peek(self, session: str) -> SessionLog | None:
        return self._open.get(session)

    async def open(self, session: str, *, reaching: int = 0) -> SessionLog:
        """The log is empty for a session that has not begun. `reaching` is an event that history is known to hold."""
        log = self._open.get(session)
        if log is None or log.tree.seq < reaching:
            async with self._loading.setdefault(session, asyncio.Lock()):
                log = self._open.get(session) or await self._load(session)
                if log.tree.seq < reaching:
                    await self._mend(log, log.tree.events)
                self._open[session] = log
        with suppress(ValueError):
            self._recent.remove(log)
        self._recent.append(log)
        return log

    def recent(self) -> list[SessionLog]:
        return list(self._recent)

    def forget(self, session: str) -> None:
        with suppress(KeyError, ValueError):
            self._recent.remove(self._open.pop(session))

    def _surface(self, log: SessionLog | None, update: Notice | Recorded) -> None:
        """A parent that is being followed is in memory, and so are those between: they wait for their children."""
        while log and log.tree.events and (log := self.peek(log.tree.start.parent or "")):
            log.feed.publish(update)

    async def _load(self, session: str) -> SessionLog:
        stored = await asyncio.to_thread(Stored.read, self._home, session)
        log = SessionLog(self._home, session, Tree(stored.events if stored.is_whole else ()), len(stored.content))
        log.observer, log.surface = self._observer, self._surface
        if not stored.is_whole:
            await self._mend(log, stored.events, stored.unreadable)
        if log.tree.events:
            private_dir(self._home.session_data(session))  # the codec keeps large values there
        return log

    async def _mend(self, log: SessionLog, readable: list[Event], unreadable: Collection[int] = ()) -> None:
        by_seq = {event.seq: event for event in (*await self._history(log.session), *readable)}
        events, file = finished([by_seq[seq] for seq in sorted(by_seq)]), self._home.session_file(log.session)
        if any(seq not in by_seq for seq in unreadable):
            raise VampError(f"{file} has events that this vamp cannot read. If a newer one wrote them, upgrade.")
        if not events:
            return
        if not isinstance(events[0].data, SessionStart):
            raise VampError(f"The first line of {file} is damaged, and Temporal no longer has it.")
        log.tree = Tree(filled(events))
        if file.exists() and not encode(log.tree.events).startswith(damaged := file.read_bytes()):
            blobs = Blobs(self._home, log.session)
            kept = blobs.folder / blobs.put(damaged)  # what is dropped from it may be of use to a person
            lost = events[-1].seq - len(events)
            fate = f"Temporal no longer has {lost} of its events" if lost else "It has been mended"
            if lost or damage(damaged, readable):
                log.feed.notice_once(f"{file} was damaged. {fate}. The file as it was found is {kept}.")
        log.exporter.rewrite(log.tree)
        log.exporter.write_head(log.tree)
        log.exporter.write_summary(log.tree)
