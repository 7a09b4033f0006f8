import pytest

from tests.workflows.stage import calls
from vamp.workflows.branch import MOST_HISTORY_EVENTS


@pytest.fixture(autouse=True)
def hooked(stage):
    stage.wanted = ["on_session_start", "checkpoint", "on_approval", "on_turn_end"]
    stage.tools = lambda _: {"asks": "tool_approval"}


def occasions(stage):
    return [trigger.occasion for trigger, _ in stage.triggers]


async def test_each_is_scheduled_once_and_nothing_waits_for_its_end(stage):
    await stage.ask(calls("delete"), calls("delete"), "Done.")
    await stage.answer()
    await stage.answer(approved=False)
    await stage.ask("Done.")
    assert occasions(stage) == ["checkpoint", "on_approval", "on_approval", "on_turn_end", "checkpoint", "on_turn_end"]
    assert len({(trigger.occasion, trigger.about) for trigger, _ in stage.triggers}) == 6
    assert [name for name in stage.done if name != "record"][:2] == ["on_session_start", "call_model"]
    assert stage.done.count("on_session_start") == 1


async def test_without_hooks_nothing_is_scheduled(stage):
    stage.wanted = []
    await stage.ask(calls("delete"), "Done.")
    await stage.answer()
    assert (stage.ending, stage.triggers) == ("done", [])
    assert set(stage.done) == {"record", "call_model", "run_tool", "end_turn"}


async def test_a_story_that_is_only_read_sets_off_nothing(stage):
    await stage.ask("Done.")
    stage.triggers.clear()
    await stage.restart()
    assert not stage.triggers


async def test_a_new_workflow_sees_to_a_pending_approval(stage):
    await stage.ask(calls("delete"))
    before = [trigger for trigger, _ in stage.triggers]
    await stage.restart()
    assert [trigger.about for trigger, _ in stage.triggers] == [trigger.about for trigger in before] * 2


async def test_a_new_run_takes_over_only_the_unfinished(stage):
    await stage.ask(calls("delete"), "Done.")
    (_, checkpoint), _ = stage.triggers
    checkpoint.set_result(None)
    stage.history = MOST_HISTORY_EVENTS + 1
    await stage.settle()
    await stage.answer()
    assert (stage.runs, occasions(stage)) == (2, ["checkpoint", "on_approval", "on_approval", "on_turn_end"])
