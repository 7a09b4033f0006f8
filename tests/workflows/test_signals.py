import pytest
from temporalio.exceptions import ApplicationError

from tests.workflows.stage import HANG, SESSION, calls
from vamp.protocol.signals import Rewind
from vamp.workflows.branch import MOST_HISTORY_EVENTS


def said(stage):
    return [message.content for message in stage.of("user_message")]


@pytest.fixture
async def asking(stage):
    stage.tools = lambda _: {"asks": "tool_approval"}
    await stage.ask(calls("delete"), "Done.")
    assert stage.state.status == "waiting"
    return stage


async def test_a_signal_for_another_session_does_nothing(asking):
    await asking.answer(session="another")
    await asking.stop(session="another")
    await asking.send(asking.message("hello", session="another"))
    assert asking.state.status == "waiting"
    await asking.answer()
    assert (asking.ending, said(asking)) == ("done", ["go"])


async def test_an_errand_returns_its_refusal_and_only_for_its_own_session(stage):
    await stage.ask("Done.")
    undo = Rewind(kind="undo", id="1", session=SESSION, seq=stage.tree.seq)
    assert (await stage.errand(undo)).reason == "no undo"
    for wrong in (undo.model_copy(update={"session": "another"}), stage.message("no errand")):
        with pytest.raises(ApplicationError):
            await stage.errand(wrong)


async def test_a_new_run_takes_over_the_inbox_and_the_pending_approval(asking):
    for text in ("first", "second"):
        await asking.send(asking.message(text))
    asking.history = MOST_HISTORY_EVENTS + 1
    await asking.settle()
    assert (asking.runs, said(asking)) == (2, ["go"])
    await asking.answer()
    assert (asking.ending, said(asking)) == ("done", ["go", "first", "second"])


async def test_a_message_that_comes_twice_counts_once(stage):
    await stage.ask(HANG, "Done.")
    hint = stage.message("hint")
    await stage.send(hint)
    await stage.send(hint)
    await stage.release("Wait.")
    await stage.send(hint)
    assert (stage.ending, said(stage), len(stage.asked)) == ("done", ["go", "hint"], 2)


async def test_a_stop_keeps_the_messages_that_it_overtook_and_starts_no_turn_for_them(asking):
    await asking.send(asking.message("queued"))
    await asking.stop()
    assert (asking.ending, said(asking), len(asking.asked)) == ("stopped", ["go", "queued"], 1)


@pytest.mark.parametrize(("kind", "switches"), [("plan_approval", 1), ("tool_approval", 0)])
async def test_the_tool_declares_the_kind_of_its_question(stage, kind, switches):
    stage.tools = lambda _: {"asks": kind}
    await stage.ask(calls("any name"), calls("any name"), "Done.")
    await stage.answer(approved=False)
    await stage.answer()
    assert [request.kind for request in stage.of("interrupt_request")] == [kind] * 2
    assert [result.status for result in stage.of("tool_result")] == ["denied", "success"]
    assert len(stage.of("mode_switch")) == switches
