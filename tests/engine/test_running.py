"""An effect belongs to the worker, so that it happens once however often its activity is tried."""

import asyncio

from vamp.activities.steps.running import Running
from vamp.protocol.failures import Failure
from vamp.protocol.steps import Outcome


class Held:
    """It ends in a failure, the outcome that leaves nothing in the log."""

    def __init__(self):
        self.runs, self.go = 0, asyncio.Event()

    async def __call__(self):
        self.runs += 1
        await self.go.wait()
        return Outcome(failure=Failure(kind="outage", reason=f"run {self.runs}"))


async def test_a_second_try_joins_the_effect_and_a_later_one_starts_it_again():
    running, work = Running(), Held()
    assert (await running.join("session", "key", work, 0)).unfinished
    work.go.set()
    assert (await running.join("session", "key", work, None)).failure.reason == "run 1"
    assert (await running.join("session", "key", work, None)).failure.reason == "run 2"


async def test_only_the_kinds_that_are_named_are_cancelled():
    running = Running()
    for key in ("call_model/1/5", "a tool"):
        await running.join("session", key, Held(), 0)
    await running.cancel("session", ("call_model/",))
    assert list(running.of("session")) == ["a tool"]


async def test_nothing_begins_while_the_turn_is_being_stopped():
    running, work = Running(), Held()
    running.halting.add("session")
    assert (await running.join("session", "key", work, None)).behind
    assert not work.runs


async def begun_and_over(running, key, work):
    work.go.set()
    running.begin("session", key, work)
    await asyncio.wait(running.of("session").values())


async def test_an_activity_gets_the_outcome_of_what_ended_before_it_came():
    running, work = Running(), Held()
    await begun_and_over(running, "key", work)
    running.begin("session", "key", work)  # a workflow task that is tried again
    assert (await running.join("session", "key", work, None)).failure.reason == "run 1"
    assert (await running.join("session", "key", work, None)).failure.reason == "run 2"


async def test_that_outcome_is_dropped_if_the_workflow_does_something_else():
    running, work = Running(), Held()
    await begun_and_over(running, "key", work)
    await running.join("session", "another", work, None)
    assert (await running.join("session", "key", work, None)).failure.reason == "run 3"
