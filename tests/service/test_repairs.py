"""What is damaged is repaired, or named."""

import shutil
from itertools import combinations

from temporalio.api.operatorservice.v1 import DeleteNamespaceRequest

from tests.support.calls import record
from tests.support.driver import Vamp, run
from tests.support.faults import with_temporal
from vamp.activities.base.log.exporter import encode
from vamp.activities.base.log.holes import filled
from vamp.activities.base.log.logs import Logs
from vamp.protocol import events as e
from vamp.protocol.parts import ToolCall
from vamp.protocol.tree import Tree
from vamp.records.sessions import list_sessions, parse_events

TURN = (e.UserMessage(content="hello"), e.AssistantMessage(model="m", content="Hi."), e.TurnEnd(outcome="done"))


def spoil(file, number):
    """Without a change of size."""
    lines = file.read_bytes().splitlines(keepends=True)
    lines[number - 1] = b"?" + lines[number - 1][1:]
    file.write_bytes(b"".join(lines))


async def test_each_reader_names_a_damaged_line(session, workspace, model):
    await record(session, *TURN)
    spoil(file := session.home.session_file(session.id), 3)
    shutil.rmtree(session.home.index)
    vamp = Vamp(session.home.root, workspace, model)
    for args in (["show", session.id], ["export", session.id], ["--list"]):
        done = vamp(*args)
        assert "hello" in done.stdout and done.stderr.count(f"{file} is damaged at line 3") == 1, args
    spoil(file, 1)
    assert f"session {session.id} is missing or damaged" in vamp("sessions").stderr


async def test_a_damaged_line_is_mended_from_history_or_said_to_be_lost(session):
    await record(session, *TURN)
    file, events = session.home.session_file(session.id), session.log.tree.events
    whole = file.read_bytes()

    async def notice_on_opening(known):
        async def history(_):
            return known

        spoil(file, 3)
        log = await Logs(session.home, history, lambda _: None).open(session.id)
        return log.feed.take_unseen()[0].text

    assert "has been mended" in await notice_on_opening(events) and file.read_bytes() == whole
    spoil(file, 3)
    session.log.exporter.mend(session.log.tree)  # as for a session that is in memory
    assert file.read_bytes() == whole
    assert "no longer has 1 of its events" in await notice_on_opening([])


async def test_whichever_events_are_lost_each_call_keeps_a_result_and_each_result_a_call(session):
    def step(*ids):
        yield e.AssistantMessage(model="m", tool_calls=[ToolCall(id=id, name="list_dir", args={}) for id in ids])
        yield from (e.ToolResult(tool_call_id=id, tool_name="list_dir", status="success", content="") for id in ids)

    for data in (TURN[0], *step("a", "b"), *step("c"), *TURN[1:], *TURN):
        await record(session, data)
    events = session.log.tree.events
    for lost in (each for size in (1, 2, 3) for each in combinations(range(2, len(events)), size)):
        path = Tree(parse_events(encode(filled([event for event in events if event.seq not in lost])))).path()
        assert [event.seq for event in path] == [event.seq for event in events], lost
        waiting = set()
        for data in (event.data for event in path):
            if isinstance(data, e.ToolResult):
                waiting.remove(data.tool_call_id)
            elif isinstance(data, e.AssistantMessage | e.UserMessage):
                assert not waiting, lost
                waiting = {call.id for call in getattr(data, "tool_calls", [])}


async def test_a_deleted_index_is_rebuilt_by_the_next_listing(session):
    await record(session, *TURN)
    entry = session.home.index / f"{session.id}.json"
    before, listed = entry.read_bytes(), list_sessions(session.home)
    shutil.rmtree(session.home.index)
    assert list_sessions(session.home) == listed and entry.read_bytes() == before


def test_a_deleted_namespace_is_made_again(vamp, model):
    model.play(run("rm -rf build"), "Removed.")
    session = vamp.detach("clean up")
    vamp.wait_for(session, "interrupt_request")
    with_temporal(
        vamp, lambda client: client.operator_service.delete_namespace(DeleteNamespaceRequest(namespace="default"))
    )
    vamp("approve", session)
    assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    model.play("Hello.")
    assert vamp("run", "hello").stdout == "Hello.\n"
