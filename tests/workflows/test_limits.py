from itertools import count, cycle, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workflows.stage import HANG, Fail, Piece, calls
from vamp.protocol.cycles import LONGEST_CYCLE, Cycles
from vamp.protocol.events import ToolResult
from vamp.protocol.parts import Details, Image


def busy(steps, **fields):
    return [calls(f"edit {number}", **fields) for number in range(steps)]


def again(*replies, times=30):
    return [*replies * times, "Done."]


async def test_the_step_limit_of_a_turn_starts_anew_and_that_of_a_session_does_not(stage):
    for asked, limit in ((2, None), (4, None), (5, 5), (5, 5)):
        await stage.ask(*busy(9), max_turn_steps=2, max_steps=limit)
        assert (stage.ending, len(stage.asked)) == ("limit", asked)


@pytest.mark.parametrize("kind", ["bad_output", "outage", "too_long", "unusable"])
async def test_the_budget_stops_a_turn_right_after_a_billed_failure(stage, kind):
    await stage.ask(*again(Fail(kind, cost=1), Fail(kind, cost=1), calls("edit", cost=0.01)), budget=0.5)
    assert (stage.ending, len(stage.asked), stage.timers) == ("limit", 1, [])
    assert "$1 of the $0.5 budget" in stage.state.last_end.reason


async def test_the_budget_holds_between_the_pieces_of_a_summary(stage):
    await stage.ask(*again(Fail("too_long"), Piece(cost=1)), budget=0.5)
    assert (stage.ending, stage.done.count("compact"), len(stage.asked)) == ("limit", 1, 2)
    await stage.ask(Fail("too_long"), "A summary.", "Done.", budget=5)
    assert stage.ending == "done"


async def test_compaction_is_tried_twice(stage):
    await stage.ask(*again(Fail("too_long"), "A summary."))
    assert (stage.ending, stage.done.count("compact")) == ("failed", 2)


@pytest.mark.parametrize(
    "lap",
    [
        [calls("read")],
        [calls("failing edit")],
        [calls("failing edit"), calls("read")],
        [calls("read a", "read b"), calls("read c", "read d", "failing edit")],
        [calls("read"), calls("read"), calls("failing edit")],
        busy(LONGEST_CYCLE),
    ],
    ids=["a read", "a failure", "a failure and a read", "parallel calls", "a repeat within", "a long one"],
)
async def test_a_cycle_is_pointed_out_at_its_third_lap_and_stopped_at_its_fifth(stage, lap):
    stage.tools = lambda name: {"status": "error"} if "failing" in name else {}
    await stage.ask(*again(*lap))
    types = [event.type for event in stage.tree.events]
    assert (types.count("reminder"), types[: types.index("reminder")].count("assistant_message")) == (1, 3 * len(lap))
    assert (stage.ending, len(stage.asked)) == ("failed", 5 * len(lap))


async def test_the_order_of_parallel_calls_does_not_hide_a_cycle(stage):
    await stage.ask(*again(calls("read a", "read b"), calls("read b", "read a")))
    assert (stage.ending, len(stage.asked)) == ("failed", 5)


@pytest.mark.parametrize(
    "result",
    [
        lambda n: {"status": "error", "content": f"1 failed in 0.{n}s"},
        lambda n: {"content": f"[More of the output is in /tmp/vamp-output-{n:08x}.log: search it with a command.]"},
    ],
)
async def test_noise_in_a_result_does_not_hide_a_cycle(stage, result):
    numbers = count()
    stage.tools = lambda _: result(next(numbers))
    await stage.ask(*again(calls("test")))
    assert (stage.ending, len(stage.asked)) == ("failed", 5)


@pytest.mark.parametrize(
    "result",
    [
        lambda n: {"content": f"{n}% built"},
        lambda n: {"content": f"{n // 2}% built"},
        lambda n: {"content": f"took 0.{n}s"},
        lambda n: {"status": "error", "content": f"{99 - n} checks pending"},
        lambda n: {"details": Details(diff=f"@@ {n}")},
        lambda n: {"details": Details(images=[Image(name="", media_type="", blob=str(n))])},
        lambda _: {"details": Details(waited=True)},
    ],
)
@pytest.mark.parametrize("besides", [[], [calls("read")]])
async def test_polling_that_sees_a_change_or_a_wait_for_a_job_is_no_cycle(stage, result, besides):
    numbers = count()
    stage.tools = lambda name: result(next(numbers)) if name == "poll" else {}
    await stage.ask(*again(calls("poll"), *besides, times=8))
    assert (stage.ending, stage.of("reminder")) == ("done", [])


async def test_a_model_that_heeds_the_warning_is_warned_anew(stage):
    await stage.ask(*[calls("read a")] * 4, *[calls("read b")] * 4, "Done.")
    assert (stage.ending, len(stage.of("reminder"))) == ("done", 2)


async def test_a_word_from_the_user_starts_the_count_again(stage):
    await stage.ask(*[calls("read")] * 3, HANG, *[calls("read")] * 4, "Done.")
    await stage.send(stage.message("keep looking"))
    await stage.release(calls("read"))
    assert stage.ending == "done"


async def test_saying_done_to_a_check_that_keeps_failing_is_a_cycle(stage):
    stage.check = lambda: (False, "1 failed")
    await stage.ask(*again("Done."), until="check")
    assert (stage.ending, len(stage.asked), len(stage.of("reminder"))) == ("failed", 5, 1)


@given(st.lists(st.integers(0, 9)), st.lists(st.integers(0, 3), min_size=1, max_size=LONGEST_CYCLE))
def test_any_short_cycle_is_found_whatever_came_before(before, lap):
    cycles, result = Cycles(), ToolResult(tool_call_id="", tool_name="", status="success", content="")
    for call in [*before, *islice(cycle(lap), 5 * len(lap))]:
        cycles.add_result(str(call), result)
        cycles.end_round()
    assert cycles.laps >= 5
    cycles.add_result("something new", result)
    cycles.end_round()
    assert cycles.laps == 1
