"""Brings up the memories that bear on the newest user message, as a reminder at the end of the conversation."""

from dataclasses import dataclass

from vamp.activities.steps.session import Session
from vamp.activities.tools.memory.search import SHOWN, Search, patience
from vamp.activities.warm import Resource
from vamp.protocol import events as e
from vamp.protocol.errors import VampError
from vamp.records.memories import Memories, Memory
from vamp.settings.home import Home

MOST_RECALLED = 5
RECALL_SECONDS = 1.5
RECALL_CLOSENESS = 0.22
MOST_SESSIONS = 256
_HEADING = "Notes saved in earlier sessions of this project. They may be out of date, and the user's words come first."


@dataclass
class _Recall:
    message: str  # its uuid
    search: Search | None  # None once there is nothing more to come of it
    pending: list[Memory]  # found, and not known to be in the conversation


class Recalls(Resource):
    """Each session's latest recall, so that a message is searched for once."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.by_session: dict[str, _Recall] = {}


async def recall(session: Session) -> list[e.Reminder]:
    """A model that is slow to answer leaves this step with keyword matches. Its own join a later step."""
    message = next((event for event in reversed(session.events) if event.type == e.UserMessage.type), None)
    if message is None:
        return []
    try:
        current = await _advance(session, message)
    except VampError as error:
        session.notice(str(error))
        return []
    if current.pending:
        had = _had(session.events)
        current.pending = [memory for memory in current.pending if memory.id not in had]
    if not current.pending:
        return []
    content = "\n".join([_HEADING, *map(str, current.pending)])
    return [e.Reminder(content=content, source="memory", keys=[memory.id for memory in current.pending])]


async def _advance(session: Session, message: e.Event) -> _Recall:
    recalls = session.warm[Recalls].by_session
    current = recalls.get(session.id)
    if current is None or current.message != message.uuid:
        if len(recalls) >= MOST_SESSIONS:
            del recalls[next(iter(recalls))]
        current = recalls[session.id] = _Recall(message.uuid, None, [])
        if Memories(session.home, session.project).file.exists():
            assert isinstance(message.data, e.UserMessage)
            current.search = Search(session, message.data.content, RECALL_CLOSENESS, MOST_RECALLED)
            await _take(session, current, current.search, patience(session, RECALL_SECONDS))
    elif current.search and current.search.finished:
        await _take(session, current, current.search, 0)
    return current


async def _take(session: Session, current: _Recall, search: Search, seconds: float) -> None:
    found = await search.within(seconds)
    current.pending = found.memories
    if found.final:
        current.search = None
        if found.keywords_only:
            session.notice(f"Memories are recalled by keyword only, because {found.keywords_only}.")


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
