"""Brings up the memories that bear on the newest user message, as a reminder at the end of the conversation."""

from collections.abc import Callable
from dataclasses import dataclass

from vamp.activities.tools.memory.search import SHOWN, Library, Search, patience
from vamp.protocol import events as e
from vamp.protocol.errors import VampError
from vamp.records.memories import Memory

MOST_RECALLED = 5
RECALL_SECONDS = 1.5
RECALL_CLOSENESS = 0.22
MOST_SESSIONS = 256
_HEADING = "Notes saved in earlier sessions of this project. They may be out of date, and the user's words come first."

Notice = Callable[[str], None]


@dataclass
class _Recall:
    message: str  # its uuid
    search: Search | None  # None once there is nothing more to come of it
    pending: list[Memory]  # found, and not known to be in the conversation


class Recalls:
    """Each session's latest recall, so that a message is searched for once."""

    def __init__(self) -> None:
        self._by_session: dict[str, _Recall] = {}

    async def recall(self, library: Library, events: list[e.Event], notice: Notice) -> list[e.Reminder]:
        """A model that is slow to answer leaves this step with keyword matches. Its own join a later step."""
        message = next((event for event in reversed(events) if event.type == e.UserMessage.type), None)
        if message is None:
            return []
        try:
            current = await self._advance(library, message, notice)
        except VampError as error:
            notice(str(error))
            return []
        if current.pending:
            had = _had(events)
            current.pending = [memory for memory in current.pending if memory.id not in had]
        if not current.pending:
            return []
        content = "\n".join([_HEADING, *map(str, current.pending)])
        return [e.Reminder(content=content, source="memory", keys=[memory.id for memory in current.pending])]

    async def _advance(self, library: Library, message: e.Event, notice: Notice) -> _Recall:
        current = self._by_session.get(message.session)
        if current is None or current.message != message.uuid:
            if len(self._by_session) >= MOST_SESSIONS:
                del self._by_session[next(iter(self._by_session))]
            current = self._by_session[message.session] = _Recall(message.uuid, None, [])
            if library.memories.file.exists():
                assert isinstance(message.data, e.UserMessage)
                current.search = Search(library, message.data.content, RECALL_CLOSENESS, MOST_RECALLED)
                await _take(current, current.search, patience(library, RECALL_SECONDS), notice)
        elif current.search and current.search.finished:
            await _take(current, current.search, 0, notice)
        return current


async def _take(current: _Recall, search: Search, seconds: float, notice: Notice) -> None:
    found = await search.within(seconds)
    current.pending = found.memories
    if found.final:
        current.search = None
        if found.keywords_only:
            notice(f"Memories are recalled by keyword only, because {found.keywords_only}.")


def _had(events: list[e.Event]) -> set[str]:
    """The ids of the memories that the model has in front of it. A compaction takes some away."""
    brought: dict[str, list[str]] = {}
    for event in events:
        match event.data:
            case e.Reminder(source="memory", keys=keys):
                brought[event.uuid] = keys
            case e.ToolResult(details=details) if SHOWN in details.notes:
                brought[event.uuid] = details.notes[SHOWN]
            case e.Compaction(range_uuids=summarized):
                for uuid in summarized:
                    brought.pop(uuid, None)
    return {id for ids in brought.values() for id in ids}
