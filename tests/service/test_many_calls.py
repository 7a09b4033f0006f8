import json

from temporalio.api.enums.v1 import EventType

from tests.support.driver import assert_whole, data_of, model_entry
from tests.support.faults import history_of
from vamp.activities.steps.room import FILLED
from vamp.scripted import Reply


def read_at_once(vamp, model, count, window):
    vamp.configure(models={"main": model_entry(model, capabilities={"context_window": window})})
    (vamp.cwd / "big.txt").write_text(("x" * 99 + "\n") * 280)
    calls = [("read_file", {"path": "big.txt"})] * count + [("execute_command", {"command": "seq 9000; touch ran"})]
    model.play(Reply("", calls=calls), "Done.")
    events = vamp.turn("read")
    assert_whole(events)
    failed = {EventType.EVENT_TYPE_WORKFLOW_TASK_FAILED}
    assert not failed & {event.event_type for event in history_of(vamp, events[0]["sessionId"]).events}
    assert len(model.requests) == 2 and (vamp.cwd / "ran").exists()
    return data_of(events, "tool_result")


def test_the_results_of_one_reply_fit_the_context(vamp, model):
    results = read_at_once(vamp, model, 500, 128_000)
    assert len(results) == 501 and FILLED not in results[0]["content"]
    assert results[-2]["content"].startswith(f"Not run: {FILLED}")
    assert FILLED in results[-1]["content"] and results[-1]["content"].endswith("]")
    assert len(json.dumps(model.requests[-1].body["messages"])) / 4 < 128_000 * 0.8


def test_more_results_than_one_message_to_temporal_holds_come_whole(vamp, model):
    results = read_at_once(vamp, model, 170, 10_000_000)
    assert sum(len(result["content"]) for result in results) > 4.5e6
    assert not any(FILLED in result["content"] for result in results)
