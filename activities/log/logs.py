"""Opens session logs, and mends a missing or torn file from history."""

import asyncio
import json
from collections import deque
from contextlib import suppress
from weakref import WeakValueDictionary

from vamp.activities.engine import Engine
from vamp.activities.log.session_log import SessionLog
from vamp.protocol.errors import VampError
from vamp.protocol.events import FORMAT, Event, SessionStart
from vamp.protocol.live import Recorded
from vamp.protocol.tree import Tree
from vamp.store.home import Home, write_private
from vamp.store.sessions import parse_events

KEPT_IN_MEMORY = 48  # besides those in use


class Logs:
    def __init__(self, home: Home, engine: Engine) -> None:
        self._home, self._engine = home, engine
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

    def _surface(self, event: Event) -> None:
        """A parent that is being followed is in memory, and so are those between: they wait for their children."""
        log = self.peek(event.session)
        while log and (log := self.peek(log.tree.start.parent or "")):
            log.feed.publish(Recorded(event=event))

    async def _load(self, session: str) -> SessionLog:
        file = self._home.session_file(session)
        content = file.read_bytes() if file.exists() else b""
        events = await asyncio.to_thread(parse_events, content) if content else []
        if events and isinstance(start := events[0].data, SessionStart) and start.format > FORMAT:
            raise VampError(f"Session {session} was written by a newer vamp. Upgrade to open it.")
        whole = self._is_whole(session, content, events)
        log = SessionLog(self._home, session, Tree(events if whole else ()), len(content))
        log.observer, log.surface = self._engine.review, self._surface
        if not whole:
            await self._mend(log, events)
        return log

    def _is_whole(self, session: str, content: bytes, events: list[Event]) -> bool:
        head = self._home.session_file(session).with_suffix(".head")
        if not events:
            return not (content or head.exists() or (self._home.index / f"{session}.json").exists())
        last = head.read_text(errors="replace").strip() if head.exists() else ""
        return (
            content.endswith(b"\n")
            and [event.seq for event in events] == list(range(1, len(events) + 1))
            and (not last or any(event.uuid == last for event in reversed(events)))
            and (content.count(b"\n") == len(events) or all(map(_is_json, content.splitlines())))
        )

    async def _mend(self, log: SessionLog, readable: list[Event]) -> None:
        by_seq = {event.seq: event for event in (*await self._engine.history(log.session), *readable)}
        events = [by_seq[seq] for seq in sorted(by_seq)]
        file = self._home.session_file(log.session)
        if events and not isinstance(events[0].data, SessionStart):
            raise VampError(f"The first line of {file} is damaged, and Temporal no longer has it.")
        if events and len(events) < events[-1].seq and file.exists():
            write_private(self._home.session_data(log.session) / "damaged.jsonl", file.read_bytes())
        log.tree = Tree(events)
        if events:
            log.exporter.rewrite(log.tree)
            log.exporter.write_head(log.tree)
            log.exporter.write_summary(log.tree)


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True
