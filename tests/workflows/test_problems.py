"""A turn doesn't end on errors that the model has not seen."""

from tests.workflows.stage import calls
from vamp.workflows.limits import MOST_SENT_BACK


async def test_new_errors_send_the_model_back_before_the_check_runs(stage):
    stage.wanted, stage.problems = ["problems"], iter(["a.py:1: error", ""]).__next__
    await stage.ask("Done.", calls("edit"), "Mended.", until="check")
    steps = " ".join(name for name in stage.done if name != "record")
    assert steps == "call_model await_problems call_model run_tool call_model await_problems run_check end_turn"
    assert stage.ending == "done"


async def test_errors_without_end_do_not_keep_a_turn_going(stage):
    stage.wanted, stage.problems = ["problems"], lambda: "a.py:1: error"
    for turns in (1, 2):
        await stage.ask(*["Done."] * 20)
        assert (stage.ending, len(stage.asked)) == ("done", turns * (MOST_SENT_BACK + 1))


async def test_an_answer_at_the_last_step_stands(stage):
    stage.wanted, stage.problems = ["problems"], lambda: "a.py:1: error"
    await stage.ask("Done.", max_steps=1)
    assert stage.ending == "done" and "await_problems" not in stage.done
