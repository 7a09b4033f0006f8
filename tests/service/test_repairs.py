"""What is damaged is repaired, or named."""

import shutil

from temporalio.api.operatorservice.v1 import DeleteNamespaceRequest

from tests.support.calls import record
from tests.support.driver import Vamp, run
from tests.support.faults import with_temporal
from vamp.activities.base.log.logs import Logs
from vamp.protocol import events as e
from vamp.records.sessions import list_sessions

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
