"""An effect that begins before its activity still happens once, and its outcome still reaches the workflow."""

import asyncio

from vamp.activities.steps.running import Running
from vamp.protocol.failures import Failure
from vamp.protocol.steps import Outcome


class Failing:
    """A failure is the outcome that leaves nothing in the log."""

    def __init__(self):
        self.runs = 0

    async def __call__(self):
        self.runs += 1
        return Outcome(failure=Failure(kind="outage", reason=f"run {self.runs}"))


async def begun_and_over(running, **works):
    for key, work in works.items():
        running.begin("session", key, work)
    await asyncio.wait(running.of("session").values())
    assert not running.of("session")


async def test_an_activity_gets_the_outcome_of_what_ended_before_it_came():
    running, works = Running(), {"first": Failing()}
    await begun_and_over(running, **works)
    for key, work in works.items():
        assert (await running.join("session", key, work, None)).failure.reason == "run 1"
    assert (await running.join("session", "first", works["first"], None)).failure.reason == "run 2"


async def test_an_outcome_is_dropped_when_the_workflow_does_something_else_first():
    running, work = Running(), Failing()
    await begun_and_over(running, model=work)
    await running.join("session", "settings", Failing(), None)
    assert (await running.join("session", "model", work, None)).failure.reason == "run 2"


async def test_nothing_begins_while_the_turn_is_being_stopped():
    running = Running()
    running.halting.add("session")
    running.begin("session", "model", Failing())
    assert not running.of("session")
