import json
import threading

from tests.support.driver import data_of
from tests.support.waiting import wait_for
from vamp.scripted import Reply, call


def run(command):
    return call("execute_command", command=command)


def test_a_turn_runs_tools_until_the_model_answers(vamp, model):
    model.play(run("echo one > made"), run("cat made"), "All done.")
    events = vamp.turn("make a file")
    assert [result["content"].strip() for result in data_of(events, "tool_result")][1] == "one"
    assert data_of(events, "turn_end") == [{"outcome": "done", "reason": ""}]
    session = events[0]["sessionId"]
    assert vamp.events(session) == events
    assert [event["parentUuid"] for event in events] == [None, *(event["uuid"] for event in events[:-1])]
    assert vamp.home.session_file(session).with_suffix(".head").read_text() == events[-1]["uuid"]
