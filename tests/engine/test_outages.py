from datetime import UTC, datetime, timedelta

from tests.support.driver import KEY, data_of, model_entry, run
from vamp.scripted import Reply, ScriptedModel, error


def test_a_rate_limit_is_slept_through_for_as_long_as_it_asks(vamp, model):
    answers = iter([error(429, "slow down", retry_after="2"), Reply("Done.")])
    model.script = lambda _: next(answers)
    done = vamp("run", "hello")
    assert "429" in done.stderr
    assert model.requests[1].time - model.requests[0].time >= 2


def test_a_long_wait_is_a_timer_that_a_stop_ends(vamp, model):
    model.script = lambda _: error(429, "tomorrow", retry_after="7200")
    session = vamp.detach("hello")
    at = datetime.fromisoformat(vamp.wait_for(session, "retry")["at"])
    assert at > datetime.now(UTC) + timedelta(minutes=100)
    assert next(row["status"] for row in vamp.json("sessions") if row["id"] == session) == "sleeping"
    vamp("stop", session)
    assert len(model.requests) == 1


def test_a_fallback_takes_over_mid_turn_and_the_primary_is_asked_again_later(vamp, model):
    with ScriptedModel() as backup:
        vamp.configure(models={"main": model_entry(model, fallbacks=["backup"]), "backup": model_entry(backup)})
        model.play(run("true"), error(503, "down"), error(503, "down"), "Primary.")
        backup.play("", run("true"), "Backup.")
        session = vamp.turn("work")[0]["sessionId"]
        assert [request.step for request in backup.requests] == [1, 2]
        assert vamp("run", "more", "--resume", session).stdout.strip() == "Primary."


def test_a_rejected_key_stops_the_turn_at_once_ready_to_resume(vamp, model):
    model.script = lambda _: error(401, f"Incorrect API key provided: {KEY}")
    events = vamp.turn("hello", status=1)
    assert len(model.requests) == 1
    assert KEY not in data_of(events, "turn_end")[0]["reason"]
    model.play("Hello.")
    vamp.env["SCRIPTED_KEY"] = "a-new-key"
    vamp("run", "again", "--resume", events[0]["sessionId"])
    assert model.requests[-1].headers["authorization"] == "Bearer a-new-key"


DOLLAR_A_CALL = {"input": 0, "output": 100_000}


def test_the_budget_stops_at_a_reply_that_is_only_reasoning(vamp, model):
    vamp.configure(models={"main": model_entry(model, price=DOLLAR_A_CALL)})
    model.play(Reply(reasoning="Hm.", finish="length"))
    events = vamp.turn("think", "--budget", 0.5, status=3)
    assert len(model.requests) == 1
    assert "$1 of the $0.5 budget" in data_of(events, "turn_end")[0]["reason"]


def test_streams_that_break_after_output_are_counted_and_pause_the_turn(vamp, model):
    def breaking():
        yield "Half a"
        raise ConnectionAbortedError

    vamp.configure(models={"main": model_entry(model, price=DOLLAR_A_CALL)})
    model.script = lambda _: Reply(breaking())
    events = vamp.turn("talk", status=3)
    assert [bill["usage"]["cost"] > 0 for bill in data_of(events, "billed")] == [True] * 3
    model.play("Whole.")
    assert vamp("run", "go on", "--resume", events[0]["sessionId"]).stdout.strip() == "Whole."
