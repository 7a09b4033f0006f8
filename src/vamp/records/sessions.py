"""Reads session files. It starts nothing, and works while the service writes them."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from vamp.protocol.errors import UsageError
from vamp.protocol.listings import UNFINISHED
from vamp.records.origin import ON_HOLD, Origin
from vamp.settings.home import Home, write_private

if TYPE_CHECKING:
    from vamp.protocol.events import Event
    from vamp.protocol.listings import Approval, Summary
    from vamp.protocol.tree import Tree

MOST_MATCHES_SHOWN = 10
MID_TURN = ("assistant_message", "tool_result", "system_prompt")
TAIL_BYTES = 100_000

type Warn = Callable[[str], object]


def parse_events(content: bytes) -> list[Event]:
    """Skips lines that are damaged."""
    from pydantic import ValidationError

    from vamp.protocol.events import Event

    events: dict[str, Event] = {}
    for line in content.decode("utf-8-sig", "replace").split("\n"):
        try:
            event = Event.model_validate_json(line)
        except ValidationError:
            continue
        events.setdefault(event.uuid, event)
    return list(events.values())


def finished(events: list[Event]) -> list[Event]:
    """Without a last batch whose writing was cut short: half a decision is none."""
    end = len(events)
    while end and events[end - 1].more:
        end -= 1
    return events[:end]


def damage(content: bytes, events: list[Event]) -> str | None:
    """In words, what `events` lack of the file that they were read from. A last line may be still on its way."""
    if content.count(b"\n") > len(events):
        lines = content.split(b"\n")[:-1]
        if bad := [number for number, line in enumerate(lines, 1) if line.strip() and not parse_events(line)]:
            return f"is damaged at line {_some(bad)}"
    places = {event.seq for event in events}
    missing = [seq for seq in range(1, len(events) + 1) if seq not in places]
    return f"lacks event {_some(missing)}" if missing else None


def _some(numbers: list[int]) -> str:
    more = len(numbers) - MOST_MATCHES_SHOWN
    return ", ".join(map(str, numbers[:MOST_MATCHES_SHOWN])) + (f" and {more} more" if more > 0 else "")


def read_tree(home: Home, session: str, warn: Warn | None = None) -> Tree:
    from vamp.protocol.tree import Tree

    file = home.session_file(session)
    content = file.read_bytes() if file.exists() else b""
    events = finished(readable := parse_events(content))
    if not events or events[0].type != "session_start":
        raise UsageError(f"The file of session {session} is missing or damaged. `vamp attach {session}` rebuilds it.")
    if warn and (fault := damage(content, readable)):
        warn(f"{file} {fault}, which is left out here. `vamp attach {session}` mends it, if Temporal still has it.")
    return Tree(events)


def session_ids(home: Home) -> set[str]:
    """Includes those whose JSONL file is gone, and can be rebuilt."""
    names = (name for folder in (home.sessions, home.index) if folder.is_dir() for name in os.listdir(folder))
    return {name.partition(".")[0] for name in names} - {""}


def pick(prefix: str, ids: Iterable[str], what: str, listing: str) -> str:
    """The one id that starts with `prefix`."""
    wanted = prefix.strip().lower()
    matches = sorted(each for each in ids if wanted and each.startswith(wanted))
    if not matches:
        raise UsageError(f"No {what} has an id that starts with {prefix!r}. `{listing}` lists them.")
    if len(matches) > 1:
        shown = ", ".join(matches[-MOST_MATCHES_SHOWN:])
        raise UsageError(f"{len(matches)} ids start with {prefix!r}: {shown}. Give more of the id.")
    return matches[0]


def find_session(home: Home, prefix: str) -> str:
    return pick(prefix, session_ids(home), "session", "vamp sessions")


def list_sessions(home: Home, warn: Warn = lambda text: None) -> list[Summary]:
    """Newest first, sub-agents included."""
    summaries = {session: summary for session in session_ids(home) if (summary := _summary(home, session, warn))}
    origin = Origin.read(home)
    if held := [each for each in summaries.values() if each["status"] in UNFINISHED and origin.holds(each["id"])]:
        warn(ON_HOLD)
    for summary in held:
        summary["status"] = "waiting"
    for summary in summaries.values():
        if summary["status"] == "waiting":  # and so do all who wait for it
            while parent := summaries.get(summary["parent"] or ""):
                parent["status"] = "waiting"
                summary = parent
    return sorted(summaries.values(), key=lambda summary: summary["updated"], reverse=True)


def list_approvals(home: Home) -> list[Approval]:
    return [summary["approval"] for summary in list_sessions(home) if summary["approval"]]


def lineage(session: str | None, summaries: dict[str, Summary]) -> list[str]:
    """The session, and those that it is a sub-agent of."""
    return [session, *lineage(summaries[session]["parent"], summaries)] if session and session in summaries else []


def _summary(home: Home, session: str, warn: Warn) -> Summary | None:
    """The index is a cache. An entry counts if its session's file has the size that it was made for, is gone, or
    is still in the middle of a turn."""
    cached: Summary | None = None
    try:
        with open(f"{home.index}/{session}.json", "rb") as file:
            entry: tuple[int, Summary] = json.loads(file.read())
        size, cached = entry
        if os.stat(path := f"{home.sessions}/{session}.jsonl").st_size == size:
            return cached
        if cached["status"] == "running" and (last := _last_line(path))["type"] in MID_TURN:
            return {**cached, "updated": last["timestamp"].replace("Z", "+00:00")}
    except OSError, ValueError, LookupError, TypeError:
        pass
    return _read_summary(home, session, cached, warn)


def _read_summary(home: Home, session: str, cached: Summary | None, warn: Warn) -> Summary | None:
    """From the session's file. An entry that is missing from the index is put back."""
    from vamp.protocol.views import summary_of

    file, faults = home.session_file(session), list[str]()
    size = file.stat().st_size if file.exists() else 0  # first: an entry for too small a size only doesn't count
    try:
        summary = summary_of(read_tree(home, session, faults.append))
    except UsageError as error:
        if size or cached:
            warn(str(error))
        return cached
    if faults:
        warn(faults[0])
    elif not cached and summary["id"] == session and summary["status"] != "running":  # that one is the service's
        with suppress(OSError):
            write_summary(home, size, summary)
            if not file.exists():  # it has been deleted meanwhile
                (home.index / f"{session}.json").unlink()
    return summary


def write_summary(home: Home, size: int, summary: Summary) -> None:
    write_private(home.index / f"{summary['id']}.json", json.dumps([size, summary]).encode())


def _last_line(path: str) -> dict[str, str]:
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - TAIL_BYTES))
        return dict(json.loads(file.read().splitlines()[-1]))
