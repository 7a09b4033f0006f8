import json
import os
import re
import threading

from tests.support.driver import assert_whole, data_of, run, said
from tests.support.faults import held_command, history_of
from tests.support.waiting import wait_for
from vamp.scripted import Reply, call


def test_a_turn_runs_tools_until_the_model_answers(vamp, model):
    model.play(run("echo one > made"), run("cat made"), "All done.")
    events = vamp.turn("make a file")
    assert data_of(events, "tool_result")[1]["content"].strip() == "one"
    assert data_of(events, "turn_end") == [{"outcome": "done", "reason": ""}]
    session = events[0]["sessionId"]
    assert vamp.events(session) == events
    assert [event["parentUuid"] for event in events] == [None, *(event["uuid"] for event in events[:-1])]
    assert vamp.home.session_file(session).with_suffix(".head").read_text() == events[-1]["uuid"]


def test_calls_that_only_read_run_side_by_side(vamp, model, workspace):
    os.mkfifo(workspace / "gate")
    (workspace / "note").write_text("second\n")
    model.play(Reply(calls=[("execute_command", {"command": "cat gate"}), ("read_file", {"path": "note"})]), "Done.")
    session = vamp.detach("read both")
    assert "second" in vamp.wait_for(session, "tool_result")["content"]
    (workspace / "gate").write_text("first\n")
    vamp.wait_for(session, "turn_end")
    results = [message["content"] for message in model.requests[-1].body["messages"] if message["role"] == "tool"]
    assert "first" in results[0]
    assert "second" in results[1]


def test_a_bad_call_is_a_result_that_the_model_can_act_on(vamp, model):
    calls = [
        ("get_capital", {}),
        ("read_file", {"file": "x"}),
        ("read_file", '{"path": '),
        ("read_file", {"path": "no"}),
    ]
    model.play(Reply(calls=calls), "Sorry.")
    results = sorted(data_of(vamp.turn("go"), "tool_result"), key=lambda result: result["tool_call_id"])
    assert {result["status"] for result in results} == {"error"}
    assert "execute_command" in results[0]["content"]
    assert "It takes: path" in results[1]["content"]
    assert "JSON" in results[2]["content"]


def test_the_step_limit_ends_a_turn_that_can_be_resumed(vamp, model):
    model.play(run("echo 1"), run("echo 2"), run("echo 3"), "Done.")
    events = vamp.turn("count", "--max-steps", 2, status=3)
    assert (len(model.requests), data_of(events, "turn_end")[0]["outcome"]) == (2, "limit")
    assert vamp("run", "go on", "--resume", events[0]["sessionId"]).stdout.strip() == "Done."


def test_the_configured_limit_is_for_each_turn(vamp, model):
    vamp.configure(limits={"max_steps": 2})
    model.play(run("true"))
    session = vamp.turn("loop", status=3)[0]["sessionId"]
    vamp.turn("again", "--resume", session, status=3)
    assert len(model.requests) == 4


def test_a_repeated_failing_call_is_pointed_out_and_then_stopped(vamp, model):
    model.play(call("read_file", path="missing"))
    events = vamp.turn("read", status=1)
    assert ["done the same thing" in said(request) for request in model.requests] == [False] * 3 + [True] * 2
    assert "5 times" in data_of(events, "turn_end")[0]["reason"]


def test_a_repeated_read_is_a_cycle_and_waiting_for_a_job_is_none(vamp, model, workspace):
    (workspace / "note").write_text("the same\n")
    model.play(call("read_file", path="note"))
    assert "5 times" in data_of(vamp.turn("read", status=1), "turn_end")[0]["reason"]

    def script(request):
        if not request.step:
            return run("sleep 600", background=True)
        [id] = re.findall(r"Started job (\w+)", said(request))
        return call("job", id=id, action="wait", timeout=0.01) if request.step < 8 else Reply("Done.")

    model.script = script
    events = vamp.turn("wait")
    vamp("stop", events[0]["sessionId"])
    assert "still running" in data_of(events, "tool_result")[-1]["content"]
    assert not data_of(events, "reminder")


def test_messages_steer_a_running_turn_in_order(vamp, model, workspace):
    held = held_command(workspace)
    model.play(run(held.script), "Done.")
    session = vamp.detach("start")
    held.wait_until_running()
    vamp("send", session, "first hint")
    vamp("send", session, "second hint")
    held.release()
    vamp.wait_for(session, "turn_end")
    assert [message["content"] for message in model.requests[-1].body["messages"][-2:]] == ["first hint", "second hint"]
    assert len(model.requests) == 2


def test_a_stop_gives_every_call_a_result_and_keeps_queued_messages(vamp, model, workspace):
    held = held_command(workspace)
    calls = [
        ("execute_command", {"command": f"echo so far; {held.script}"}),
        ("write_file", {"path": "x", "content": ""}),
    ]
    model.play(Reply(calls=calls), "Done.")
    session = vamp.detach("start")
    held.wait_until_running()
    vamp("send", session, "queued")
    vamp("stop", session)
    events = vamp.events(session)
    assert [event["type"] for event in events[-4:]] == ["tool_result", "tool_result", "user_message", "turn_end"]
    assert "so far" in data_of(events, "tool_result")[0]["content"]
    vamp("run", "next", "--resume", session)
    assert not (workspace / "x").exists()
    assert len(model.requests) == 2
    assert_whole(vamp.events(session))


def test_a_stop_cuts_a_reply_short(vamp, model):
    release = threading.Event()

    def endless():
        yield "Thinking"
        release.wait()

    model.script = lambda _: Reply(endless())
    client = vamp.popen("run", "talk", "--json")
    session = json.loads(client.stdout.readline())["sessionId"]
    wait_for(lambda: model.requests)
    vamp("stop", session)
    release.set()
    assert client.wait() == 130
    assert not data_of(vamp.events(session), "assistant_message")


def test_a_huge_prompt_reaches_the_model_and_history_holds_a_reference(vamp, model):
    paste = "0123456789 abcdef\n" * 250_000
    session = json.loads(vamp("run", "read this", "--json", input=paste).stdout.partition("\n")[0])["sessionId"]
    assert paste.strip() in model.requests[0].body["messages"][-1]["content"]
    assert sum(event.ByteSize() for event in history_of(vamp, session).events) < 100_000


def test_a_session_follows_its_folder_when_resumed_there(vamp, model, workspace):
    model.play("Hello.", run("pwd"), "Done.")
    session = vamp.turn("hi")[0]["sessionId"]
    vamp.cwd = workspace.rename(workspace.with_name("moved"))
    assert "--resume" in vamp("send", session, "where?", status=2).stderr
    assert data_of(vamp.turn("where?", "--resume", session), "tool_result")[0]["content"].strip() == str(vamp.cwd)


def test_until_sends_failures_back_until_the_check_passes(vamp, model):
    model.play("Done, I think.", run("touch built"), "Done now.")
    events = vamp.turn("build", "--until", "ls built")
    assert [check["passed"] for check in data_of(events, "check")] == [False, True]
    assert "No such file" in said(model.requests[1])


def test_until_ends_at_a_limit_or_when_the_check_cannot_run(vamp):
    assert "`false` has not passed" in vamp("run", "try", "--until", "false", "--max-steps", 3, status=3).stderr
    assert "cannot run" in vamp("run", "try", "--until", "no-such-checker", status=1).stderr
