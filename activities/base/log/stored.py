"""A session's file as it was found, and whether it can be taken as it is."""

import json
from dataclasses import dataclass
from typing import Any, Self

from vamp.protocol.errors import VampError
from vamp.protocol.events import FORMAT, Event, SessionStart
from vamp.records.sessions import parse_events
from vamp.settings.home import Home


@dataclass
class Stored:
    content: bytes
    events: list[Event]
    unreadable: list[int]  # the places of events that are whole, but not as this release knows them
    is_whole: bool

    @classmethod
    def read(cls, home: Home, session: str) -> Self:
        file = home.session_file(session)
        head = file.with_suffix(".head")
        if not file.exists():
            return cls(b"", [], [], not (head.exists() or (home.index / f"{session}.json").exists()))
        events = parse_events(content := file.read_bytes())
        if events and isinstance(start := events[0].data, SessionStart) and start.format > FORMAT:
            raise VampError(f"Session {session} was written by a newer vamp. Upgrade to open it.")
        places = [event.seq for event in events]
        lines = [] if content.count(b"\n") == len(events) else list(map(_parsed, content.splitlines()))
        unreadable = list({line["seq"] for line in lines if line and isinstance(line.get("seq"), int)} - set(places))
        last = head.read_text(errors="replace").strip() if head.exists() else ""
        is_whole = (
            places == list(range(1, len(events) + 1))
            and (not last or any(event.uuid == last for event in reversed(events)))
            and (content.endswith(b"\n") and not events[-1].more if events else not content)
            and not (unreadable or None in lines)
        )
        return cls(content, events, unreadable, is_whole)


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        return dict(json.loads(line))
    except ValueError, TypeError:
        return None
