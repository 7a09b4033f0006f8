from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workflows.stage import HANG, Fail, calls
from vamp.protocol.events import Retry
from vamp.protocol.failures import Failure
from vamp.protocol.state import Turn
from vamp.workflows import retries


async def test_a_long_wait_is_a_timer_that_a_stop_ends(stage):
    await stage.ask(Fail("outage", retry_after=7200))
    assert (stage.state.status, stage.timers) == ("sleeping", [stage.now + timedelta(hours=2)])
    await stage.stop()
    assert (stage.ending, stage.asked) == ("stopped", ["main"])


async def test_free_failures_are_tried_for_ever(stage):
    await stage.ask(*[Fail("outage")] * 100, "Back.")
    await stage.sleep_through()
    assert (stage.ending, len(stage.asked)) == ("done", 101)


@pytest.mark.parametrize("between", [[], [Fail("outage")]], ids=["in a row", "among free ones"])
async def test_paid_failures_are_counted_and_pause_the_turn_ready_to_resume(stage, between):
    await stage.ask(*[Fail("outage", cost=1), *between] * 9)
    await stage.sleep_through()
    assert (stage.ending, stage.tree.spent.cost) == ("limit", 3)
    assert "3 model calls were billed" in stage.state.last_end.reason
    await stage.ask(Fail("outage", cost=1), "Done.")
    await stage.sleep_through()
    assert stage.ending == "done"


async def test_a_reply_forgives_the_paid_failures_before_it(stage):
    await stage.ask(*[step for n in range(4) for step in (*[Fail("outage", cost=1)] * 2, calls(f"read {n}"))], "Done.")
    await stage.sleep_through()
    assert stage.ending == "done"


@pytest.mark.parametrize("late", [Fail("outage", retry_after=3600), Fail("rejected"), Fail("too_long")])
async def test_the_failure_of_a_model_that_the_user_has_left_counts_for_nothing(stage, late):
    """The service puts settings in the log first, and the failure may come before their signal."""
    await stage.ask(HANG, "Done.")
    await stage.configure(model="other", signal=False)
    await stage.release(late)
    assert (stage.ending, stage.asked, stage.of("retry")) == ("done", ["main", "other"], [])
    assert "compact" not in stage.done


@pytest.mark.parametrize("before", [[], [Fail("too_long")]], ids=["a reply", "a summary"])
async def test_another_model_is_asked_without_waiting_for_a_hung_request(stage, before):
    await stage.ask(*before, HANG, "Done.")
    await stage.configure(model="other")
    assert (stage.ending, stage.asked[-1], stage.held) == ("done", "other", None)


async def test_other_settings_leave_a_request_alone(stage):
    await stage.ask(HANG)
    await stage.configure(policy="ask")
    await stage.release("Done.")
    assert (stage.ending, stage.asked) == ("done", ["main"])


async def test_another_model_ends_the_wait_for_a_rate_limit(stage):
    await stage.ask(Fail("outage", retry_after=3600), "Done.")
    await stage.configure(model="other")
    assert (stage.ending, stage.asked) == ("done", ["main", "other"])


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
