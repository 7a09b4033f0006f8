"""Things that happen at the same time, or halfway."""

import json
import threading

import pytest

from tests.support.driver import assert_whole, data_of, model_entry, run, said
from tests.support.faults import held_command, with_temporal
from tests.support.waiting import wait_for
from tests.support.wire import Service
from vamp.client import new_id
from vamp.scripted import Reply, ScriptedModel, call, error
from vamp.worker.workflows import Workflows


def ask(vamp, op, **fields):
    return Service(vamp.home).call(op, cwd=str(vamp.cwd), env=vamp.env, **fields)


def copied(vamp, events):
    """A session that the service has never seen, and Temporal knows nothing of."""
    id = new_id()
    vamp.home.session_file(id).write_text("".join(json.dumps(event | {"sessionId": id}) + "\n" for event in events))
    return id


def test_an_approval_covers_only_what_was_shown(vamp, model, workspace):
    (workspace / ".vamp").mkdir()
    model.play(call("write_file", path="notes.txt", content="{}"), "Done.")
    session = vamp.detach("write", "--ask")
    first = vamp.wait_for(session, "interrupt_request")
    (workspace / "notes.txt").symlink_to(".vamp/hooks.json")
    vamp("approve", first["id"])
    second = vamp.wait_for(session, "interrupt_request", 2)
    assert second["id"] != first["id"]
    assert ".vamp" in second["payload"]["why"]
    assert not (workspace / ".vamp/hooks.json").exists()


def test_a_deleted_session_stays_deleted_and_its_followers_are_told(vamp, model):
    session = vamp.turn("a secret")[0]["sessionId"]
    updates = Service(vamp.home).follow(session)
    next(updates)
    vamp("delete", session)
    assert any(update.get("event", {}).get("type") == "session_end" for update in updates)
    vamp("send", session, "hello?", status=2)
    assert not vamp.home.session_file(session).exists()


def test_settings_take_effect_at_once_in_order_and_reach_sub_agents(vamp, model, workspace):
    held = held_command(workspace)
    model.script = lambda request: (
        call("spawn_agent", task="child")
        if request.body["messages"][1]["content"] == "lead"
        else [run(held.script), run("touch after")][request.step]
    )
    session = vamp.detach("lead", "--yes")
    held.wait_until_running()
    ask(vamp, "configure", session=session, flags={"policy": "ask"})
    ask(vamp, "configure", session=session, flags={"model": "main"})
    options = data_of(vamp.events(session), "settings")[-1]["options"]
    assert (options["policy"], options["model"]) == ("ask", "main")
    held.release()
    assert wait_for(lambda: vamp.json("approvals"))[0]["args"] == {"command": "touch after"}


@pytest.mark.parametrize("late", [error(429, "later", retry_after="3600"), error(401, "Incorrect API key")])
def test_another_model_answers_while_a_request_hangs(vamp, model, late):
    release = threading.Event()
    with ScriptedModel() as other:
        vamp.configure(models={"main": model_entry(model), "other": model_entry(other)})
        model.script = lambda _: release.wait(60) and late
        other.script = lambda _: release.set() or Reply("The other.")
        session = vamp.detach("hello")
        wait_for(lambda: model.requests)
        vamp("run", "go on", "--resume", session, "--model", "other")
        events = vamp.events(session)
        assert {reply["content"] for reply in data_of(events, "assistant_message")} == {"The other."}
        assert (data_of(events, "retry"), len(model.requests)) == ([], 1)


def test_a_new_workflow_waits_for_the_reply_that_a_lost_one_asked_for(vamp, model):
    release = threading.Event()
    model.script = lambda _: release.wait(60) and Reply("Once.")
    session = vamp.detach("hello")
    wait_for(lambda: model.requests)
    with_temporal(vamp, lambda client: client.get_workflow_handle(session).terminate())
    ask(vamp, "open", session=session)
    wait_for(
        lambda: (
            with_temporal(
                vamp, lambda client: client.get_workflow_handle(session).describe()
            ).raw_description.pending_activities
        )
    )
    release.set()
    vamp.wait_for(session, "turn_end")
    assert (len(model.requests), len(data_of(vamp.events(session), "assistant_message"))) == (1, 1)


def test_half_a_decision_is_none(vamp, model, workspace):
    model.play(run("rm -rf x; echo ran >> log"), "Done.")
    session = vamp.detach("work")
    vamp.wait_for(session, "interrupt_request")
    vamp("deny", session)
    vamp.wait_for(session, "turn_end")
    events = vamp.events(session)
    cut = copied(vamp, events[: [event["type"] for event in events].index("tool_result")])
    vamp("approve", cut)
    vamp.wait_for(cut, "turn_end")
    assert [response["approved"] for response in data_of(vamp.events(cut), "interrupt_response")] == [True]
    assert (workspace / "log").read_text() == "ran\n"
    assert_whole(vamp.events(cut))


def test_a_long_session_is_read_from_its_file_in_pages(vamp, model):
    events = vamp.turn("hello")
    for number in range(1_200):
        note = {"type": "reminder", "uuid": f"u{number}", "data": {"content": f"note {number}", "source": "hook"}}
        events.append(events[-1] | note | {"parentUuid": events[-1]["uuid"], "seq": len(events) + 1})
    session = copied(vamp, events)
    vamp.turn("again", "--resume", session)
    assert "note 1199" in said(model.requests[-1])
    known = with_temporal(vamp, lambda client: Workflows(client, "").events(session))
    assert {event.seq for event in known} >= set(range(1, len(events) + 1))


def test_an_event_that_cannot_be_read_is_never_erased(vamp):
    *events, end = vamp.turn("hello")
    id = copied(vamp, [*events, end | {"data": {"outcome": "paused"}}])
    file = vamp.home.session_file(id)
    before = file.read_bytes()
    assert "upgrade" in vamp("send", id, "more", status=1).stderr
    assert file.read_bytes() == before
    file.unlink()


def test_a_stop_ends_a_compaction_and_changes_nothing(vamp, model):
    model.play("words " * 300)
    session = vamp.turn("one")[0]["sessionId"]
    vamp.turn("two", "--resume", session)
    before, release = vamp.events(session), threading.Event()
    model.script = lambda _: release.wait(60) and Reply("A summary.")
    compaction = vamp.popen("compact", session, "--keep", 1)
    wait_for(lambda: len(model.requests) == 3)
    vamp("stop", session)
    assert compaction.wait() == 130
    release.set()
    assert vamp.events(session) == before
