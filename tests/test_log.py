from tests.support.calls import record
from vamp.protocol.events import AssistantMessage, Draft, ToolResult, TurnEnd, UserMessage
from vamp.protocol.parts import Details, Todo, ToolCall
from vamp.records.sessions import list_sessions, read_tree


async def test_an_event_is_taken_once(session):
    draft = Draft.of("one", UserMessage(content="hello"))
    assert await session.log.append(1, draft) == await session.log.append(1, draft)
    assert [event.type for event in read_tree(session.home, session.id).events] == [
        "session_start",
        "user_message",
    ]


async def test_the_listing_follows_the_file(session):
    await record(session, UserMessage(content="fix  the\nbug"))
    [summary] = list_sessions(session.home)
    assert (summary["status"], summary["preview"]) == ("running", "fix the bug")


async def test_a_log_that_is_read_at_once_gives_the_state_that_it_had_at_each_event(session):
    calls = [ToolCall(id=name, name="write_update_todos", args={}) for name in "ab"]
    todos = Details(todos=[Todo(id="1", description="Test it", status="pending")])
    result = ToolResult(tool_call_id="a", tool_name=calls[0].name, status="success", content="", details=todos)
    turn = [UserMessage(content="go"), AssistantMessage(model="main", tool_calls=calls), result]
    for data in [*turn, TurnEnd(outcome="stopped"), *turn, TurnEnd(outcome="failed"), *turn[:2]]:
        await record(session, data)
        assert read_tree(session.home, session.id).state == session.log.tree.state
