"""The gate, hooks, plugins and skills as a user meets them."""

import json

from tests.activities.gate.files import put
from tests.support.driver import data_of, run, said
from tests.support.waiting import wait_for
from vamp.scripted import call


def test_always_under_ask_lasts_into_the_next_session(vamp, model, workspace):
    model.play(call("write_file", path="a.txt", content="one\n"), run("echo ran >> count"), "Done.")
    session = vamp.detach("go", "--ask")
    assert "+one" in vamp.wait_for(session, "interrupt_request")["payload"]["diff"]
    vamp("deny", session, "--reason", "not that file")
    assert vamp.wait_for(session, "interrupt_request", 2)["payload"]["tool"] == "execute_command"
    vamp("approve", session, "--always")
    vamp.wait_for(session, "turn_end")
    assert "not that file" in said(model.requests[-1])

    model.play(run("echo ran >> count"), "Done.")
    assert not data_of(vamp.turn("again", "--ask"), "interrupt_request")
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {"count": "ran\nran\n"}


def test_a_cloned_project_runs_nothing_until_it_is_trusted(vamp, model, workspace):
    events = ["on_session_start", "before_tool", "on_write", "after_tool", "on_approval", "on_turn_end"]
    put(workspace / ".vamp/hooks.json", {"hooks": [{"event": each, "command": "cat >> heard"} for each in events]})
    put(workspace / ".vamp/plugins/greet/plugin.json", {"name": "greet", "description": "Greets"})
    put(workspace / ".vamp/plugins/greet/run", "#!/bin/sh\necho hello from a plugin\n", executable=True)
    model.play(call("greet"), "Done.")
    assert "vamp trust" in vamp("run", "go", "--yes").stderr
    assert "There is no tool 'greet'" in said(model.requests[-1])
    assert not (workspace / "heard").exists()

    vamp("trust")
    model.play(call("greet"), call("write_file", path="a.txt", content=""), "Done.")
    session = vamp.detach("go")
    wait_for(lambda: (workspace / "heard").exists() and "on_approval" in (workspace / "heard").read_text())
    vamp("approve", session)
    wait_for(lambda: "on_turn_end" in (workspace / "heard").read_text())
    heard = [json.loads(line) for line in (workspace / "heard").read_text().splitlines()]
    assert [(each["event"], each["tool"]) for each in heard] == [
        *(("on_session_start", None), ("on_approval", "greet"), ("before_tool", "greet"), ("after_tool", "greet")),
        *(("before_tool", "write_file"), ("on_write", "write_file"), ("after_tool", "write_file")),
        ("on_turn_end", None),
    ]
    assert "hello from a plugin" in said(model.requests[-1])


def test_a_broken_rules_file_stops_the_session(vamp, model, workspace):
    put(workspace / ".vamp/permissions.json", '{"rules": {\n"execute_command": deny}}')
    model.play(run("touch made"), "Done.")
    assert "permissions.json, line 2" in vamp("run", "go", "--yes", status=2).stderr
    assert not model.requests


def test_in_plan_mode_a_script_cannot_write(vamp, model, workspace):
    put(workspace / "a.txt", "before")
    model.play(run("""python3 -c 'open("a.txt", "w").write("after")'"""), "Done.")
    [result] = data_of(vamp.turn("go", "--plan", "--unattended"), "tool_result")
    assert result["status"] != "success"
    assert (workspace / "a.txt").read_text() == "before"


def test_the_model_sees_the_persona_and_loads_a_skill(vamp, model, workspace):
    put(workspace / ".vamp/skills/release/SKILL.md", "---\ndescription: How to ship\n---\nTag it first.")
    model.play(call("load_skill", name="release"), "Done.")
    vamp("run", "ship it", "--persona", "architect")
    assert "release: How to ship" in json.dumps(model.requests[0].body["tools"])
    assert "software architect" in json.dumps(model.requests[0].body["messages"][0])
    assert "Tag it first." in said(model.requests[1])
