import json

from tests.support.driver import data_of, model_entry
from vamp.scripted import Reply, call


def test_the_first_request_is_small_with_every_tool_on_offer(vamp, model):
    vamp("run", "hello")
    (request,) = model.requests
    assert len(request.body["tools"]) >= 20
    assert request.size <= 12_000


def test_a_long_turn_is_compacted_on_the_way_and_keeps_its_rules(vamp, model, workspace):
    (workspace / "AGENTS.md").write_text("Never use tabs.")
    (workspace / "notes.txt").write_text("a line of notes\n" * 500)
    vamp.configure(models={"main": model_entry(model, capabilities={"context_window": 12_000})})

    def script(request):
        if "tools" not in request.body:
            return Reply("THE SUMMARY")
        return Reply("Done.") if "THE SUMMARY" in json.dumps(request.body) else call("read_file", path="notes.txt")

    model.script = script
    events = vamp.turn("Read the notes")
    (compaction,) = data_of(events, "compaction")
    assert compaction["tokens_after"] < 8000 < 10_800 <= compaction["tokens_before"]
    system, recap, task, *_ = (message["content"] for message in model.requests[-1].body["messages"])
    assert ("Never use tabs." in system, "THE SUMMARY" in recap, task) == (True, True, "Read the notes")


def test_a_budget_stops_at_a_paid_reply_that_has_no_answer(vamp, model):
    vamp.configure(models={"main": model_entry(model, price={"input": 0, "output": 100})})
    model.play(Reply(reasoning="On and on", finish="length", usage={"prompt_tokens": 1, "completion_tokens": 10_000}))
    assert "$1 of the $0.5 budget" in vamp("run", "--budget", "0.5", "hello", status=3).stderr
    assert len(model.requests) == 1


def test_a_compaction_on_request_may_take_several_pieces(vamp, model):
    model.play("word " * 5000)
    session = vamp.turn("hello")[0]["sessionId"]
    vamp.configure(models={"main": model_entry(model, capabilities={"context_window": 4000})})
    model.play("THE SUMMARY")
    vamp("compact", session, "--keep", "0")
    assert len(model.requests) == 4
    vamp("run", "--resume", session, "more")
    assert "THE SUMMARY" in json.dumps(model.requests[-1].body)
