from tests.support.calls import record
from vamp.protocol.events import Draft, UserMessage
from vamp.store.sessions import list_sessions, read_tree


async def test_an_event_is_taken_once(session):
    draft = Draft.of("one", UserMessage(content="hello"))
    assert await session.log.append(1, draft) == await session.log.append(1, draft)
    assert [event.type for event in read_tree(session.home, session.id).events] == ["session_start", "user_message"]


async def test_the_listing_follows_the_file(session):
    await record(session, UserMessage(content="fix  the\nbug"))
    [summary] = list_sessions(session.home)
    assert (summary["status"], summary["preview"]) == ("running", "fix the bug")
