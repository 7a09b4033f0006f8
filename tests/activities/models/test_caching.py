"""The cache through waits: the real loop and requests, at a provider that bills, on a clock that skips."""

from contextlib import AsyncExitStack
from datetime import timedelta
from itertools import count

import pytest

from tests.doubles.billing import BilledMessages, BilledResponses
from tests.support.simulation import simulation
from vamp.cli.render.usage import cache_use
from vamp.scripted import Reply, call, error

MINUTE, DAY = 60, 86_400
WRITE = call("write_file", path="new.txt", content="new\n")


@pytest.fixture
async def begin(tmp_path):
    """Gives a function that starts a turn. By default its first reply needs an approval."""

    async def begin(kind=BilledMessages, replies=(WRITE,), **options):
        left = iter(replies)
        made = simulation(tmp_path, kind, lambda _: next(left, Reply("Done.")), policy="ask", **options)
        session = await stack.enter_async_context(made)
        session.say("Go.")
        return session

    async with AsyncExitStack() as stack:
        yield begin


def renewals(session):
    return sum(charge.renewal for charge in session.provider.charges)


async def finish(session):
    """Whether the last reply found all of the first one's prompt in the cache."""
    if session.log.tree.turn and session.log.tree.turn.approval:
        session.approve()
    await session.clock.run()
    charges = session.provider.charges
    assert (session.log.tree.state.last_end.outcome, session.provider.refusals) == ("done", [])
    assert session.log.tree.spent.cost == pytest.approx(session.provider.bill)
    return charges[-1].cached >= charges[0].prompt


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        (BilledMessages, {}, 8),
        (BilledMessages, {"entry": {"cache": "long"}}, 0),
        (BilledResponses, {}, 1),
        (BilledResponses, {"entry": {"cache": "long"}}, 0),
        (BilledResponses, {"tier": "flex"}, 3),  # early enough for the next request to queue
    ],
)
async def test_the_cache_outlasts_an_approval(begin, kind, options, expected):
    session = await begin(kind, **options)
    await session.clock.run(40 * MINUTE)
    assert await finish(session)
    assert renewals(session) == expected
    assert all(each.cached == each.prompt for each in session.provider.charges if each.renewal)


async def test_a_plain_cache_expires(begin):
    session = await begin(entry={"cache": "plain"})
    await session.clock.run(6 * MINUTE)
    assert (await finish(session), renewals(session)) == (False, 0)


async def test_it_outlasts_a_slow_tool_and_then_a_rate_limit(begin):
    session = await begin(replies=[call("list_dir", path="."), error(429, "Slow down.", retry_after="1200")])
    session.tool_seconds = lambda _: 20 * MINUTE
    assert (await finish(session), renewals(session)) == (True, 8)


async def test_quick_steps_share_one_timer_and_nothing_is_renewed_between_turns(begin):
    session = await begin(replies=[call("file_search", pattern=f"{n}.py") for n in range(4)])
    await session.clock.run(DAY)
    assert (session.log.tree.spent.steps, session.clock.timers, renewals(session)) == (5, 1, 0)


async def test_renewals_stop_when_they_have_cost_what_a_miss_does(begin):
    session = await begin()
    await session.clock.run(3 * DAY)
    first, *rest = session.provider.charges
    assert sum(each.cost for each in rest) / first.prompt * 1e6 == pytest.approx(2.5 - 0.1, abs=0.11)
    assert session.clock.timers == len(rest)
    assert not await finish(session)


async def test_a_new_workflow_goes_on_where_the_last_one_was(begin):
    session = await begin()
    for _ in range(4):
        await session.clock.run(5 * MINUTE)
        await session.halt()
        session.start()
    assert (await finish(session), renewals(session)) == (True, 4)


async def test_a_cache_that_expired_while_the_machine_slept_is_left(begin):
    session = await begin()
    await session.clock.run(MINUTE)
    session.clock.now += timedelta(minutes=30)
    await session.clock.run(DAY)
    assert renewals(session) == 0


async def test_a_renewal_that_misses_is_the_last(begin):
    session = await begin()
    await session.clock.run(MINUTE)
    session.provider.cache.clear()
    await session.clock.run(DAY)
    assert renewals(session) == 1


@pytest.mark.parametrize("change", [{"model": "anthropic/claude-opus-5"}, {"effort": "low"}, None], ids=str)
async def test_a_cache_that_no_request_will_use_is_left(begin, change):
    session = await begin()
    await session.clock.run(5 * MINUTE)
    await session.configure(**change) if change else session.stop()
    await session.clock.run(DAY)
    assert len(session.provider.requests) == 2


async def test_renewals_stop_at_the_budget(begin):
    session = await begin()
    await session.clock.run(5 * MINUTE)
    await session.configure(budget=session.provider.bill + 1.5 * session.provider.charges[-1].cost)
    await session.clock.run(60 * MINUTE)
    session.approve()
    await session.clock.run()
    assert (renewals(session), session.log.tree.state.last_end.outcome) == (3, "limit")


@pytest.mark.parametrize(("status", "kept"), [(429, True), (400, False)])
async def test_a_renewal_that_fails_never_fails_the_turn(begin, status, kept):
    session, tries = await begin(), count()
    session.provider.busy = lambda sent: sent.body["max_tokens"] == 0 and next(tries) < 2 and error(status, "No.")
    await session.clock.run(20 * MINUTE)
    assert (await finish(session), session.of("retry")) == (kept, [])


async def test_a_model_that_thinks_within_a_budget_gets_no_renewal(begin):
    """Its request could not both think as before and ask for no output."""
    session = await begin(entry={"model": "anthropic/claude-sonnet-4-5"}, effort="low")
    await session.clock.run(20 * MINUTE)
    assert len(session.provider.requests) == 1


@pytest.mark.parametrize(("pause", "lives"), [(MINUTE, "5m 5m 5m"), (20 * MINUTE, "5m 1h 1h"), (DAY, "5m 5m 5m")])
async def test_a_cold_cache_gets_the_lifetime_that_would_have_cost_less(begin, pause, lives):
    session = await begin(replies=())
    for _ in range(2):
        await session.clock.run(pause)
        session.say("More.")
    assert await finish(session) == (pause < DAY)
    assert [each.life for each in session.provider.charges] == lives.split()


async def test_a_server_that_refuses_the_long_lifetime_gets_the_usual_one(begin):
    session = await begin(replies=(), entry={"cache": "long"})
    refusal = error(400, "cache_control.ttl: Extra inputs are not permitted")
    session.provider.busy = lambda request: session.provider.life(request) == "1h" and refusal
    await finish(session)
    assert [each.life for each in session.provider.charges] == ["5m"]


async def test_what_the_cache_saved_is_net_of_writes_and_renewals(begin):
    session = await begin(replies=[WRITE, call("list_dir", path=".")])
    await session.clock.run(10 * MINUTE)
    await finish(session)
    replies, tree = [each for each in session.provider.charges if not each.renewal], session.log.tree
    sent = sum(each.prompt for each in replies)
    assert tree.spent.saved == pytest.approx((2 * sent + 10 * tree.spent.output_tokens) / 1e6 - session.provider.bill)
    shown = cache_use([event.data for event in tree.events], tree.spent.saved)
    assert shown.startswith(f"{sum(each.cached for each in replies) / sent:.0%} of the input")
    assert f"saved ${tree.spent.saved:.4f}; 2 renewals" in shown
