from datetime import UTC, datetime, timedelta
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tests.support.driver import KEY, data_of, model_entry, run
from vamp.protocol.events import Retry
from vamp.protocol.failures import Failure
from vamp.protocol.state import Turn
from vamp.scripted import Reply, ScriptedModel, error
from vamp.workflows import retries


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


@given(
    st.integers(1, 4),
    st.lists(st.tuples(st.sampled_from(["outage", "unusable"]), st.none() | st.integers(0, 9000), st.integers(0, 200))),
)
def test_no_model_is_asked_before_it_is_ready_and_none_is_passed_over(chain, failures):
    turn, now, ready, dropped, asked = Turn(id="t"), datetime(2030, 1, 1, tzinfo=UTC), {}, set(), []
    for kind, retry_after, took in failures:
        model = retries.model_to_ask(turn, now)
        assert model < chain
        assert model not in dropped
        assert ready.get(model, now) <= now
        asked.append(model)
        now += timedelta(seconds=took)
        ready[model] = now + timedelta(seconds=max(retry_after or 0, 1))
        dropped |= {model} if kind == "unusable" else set()
        failure = Failure(kind=kind, reason="", retry_after=retry_after, has_fallback=model + 1 < chain)
        retry = retries.after(failure, model, turn, now)
        assert isinstance(retry, Retry) == (len(dropped) < chain)
        if retry is None:
            break
        turn.retry = turn.last_retry = retry
        turn.failures += 1
        now = retry.at
    assert all(after == before + 1 for before, after in pairwise(asked[:chain]))


def test_the_primary_gets_its_turn_back_once_it_has_rested():
    now = datetime(2030, 1, 1, tzinfo=UTC)
    turn = Turn(id="t")
    turn.last_retry = retries.after(Failure(kind="outage", reason="", retry_after=100, has_fallback=True), 0, turn, now)
    assert [retries.model_to_ask(turn, now + timedelta(seconds=later)) for later in (10, 99, 200)] == [1, 1, 0]
