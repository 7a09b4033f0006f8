import pytest

from tests.cli.tui.scenes import ASKING, DONE, TASK, e, reply, user, write_session
from vamp.protocol.errors import UsageError, VampError


def answers(scene):
    return [(each["approved"], each["reason"], each["always"]) for each in scene.sent("answer")]


async def test_lines_are_added_and_sent_as_one_message(show):
    async with show() as scene:
        await scene.press(*"ab", "backspace", "alt+enter", "c", "shift+enter", *"d\\", "enter", "e", "ctrl+j")
        assert (await scene.until(lambda: scene.sent("send")))[0]["text"] == "a\nc\nd\ne"


async def test_history_keeps_the_draft(show):
    async with show(TASK) as scene:
        await scene.until(lambda: scene.app.prompt.past)
        await scene.press(*"draft", "up")
        assert scene.app.prompt.text == TASK[0].content
        await scene.press("down")
        assert scene.app.prompt.text == "draft"


async def test_a_refused_message_comes_back(show):
    async with show() as scene:
        scene.session.service.errors["send"] = UsageError("There is no model.")
        await scene.press(*"hello", "enter")
        await scene.sees("There is no model.")
        assert (scene.app.prompt.text, scene.app.link.working) == ("hello", False)


async def test_paths_and_commands_complete(show, workspace):
    (workspace / "cart.py").touch()
    async with show() as scene:
        scene.session.cwd = str(workspace)
        await scene.press(*"see @car")
        await scene.until(lambda: scene.app.completions.chosen)
        await scene.press("enter")
        assert (scene.app.prompt.text, scene.sent("send")) == ("see @cart.py ", [])
        await scene.press("ctrl+u", *"/hel")
        await scene.until(lambda: scene.app.completions.chosen)
        await scene.press("enter")
        await scene.sees("Switch session.")


async def test_enter_sends_an_argument_as_it_was_typed(show):
    async with show() as scene:
        await scene.press(*"/model fas")
        await scene.until(lambda: scene.app.completions.chosen)
        await scene.press("enter")
        await scene.sees("Model: fas.")


async def test_shift_tab_switches_mode(show):
    async with show() as scene:
        await scene.press("shift+tab", *"go", "enter")
        assert (await scene.until(lambda: scene.sent("send")))[0]["flags"] == {"mode": "plan"}


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
async def test_a_stop_keeps_the_draft_and_the_partial_reply(show, key):
    async with show([user("Go.")]) as scene:
        scene.live("text", text="Half a thought")
        await scene.press(*"draft", key)
        await scene.until(lambda: scene.sent("stop"))
        scene.record(e.TurnEnd(outcome="stopped"))
        await scene.sees("Stopped.")
        assert "Half a thought" in scene.text and scene.app.prompt.text == "draft"


async def test_when_idle_ctrl_c_clears_the_draft_and_then_quits(show):
    async with show(TASK) as scene:
        await scene.press("x", "escape", "ctrl+c")
        assert (scene.app.prompt.text, scene.app.return_code, scene.sent("stop")) == ("", None, [])
        await scene.press("ctrl+c")
        assert scene.app.return_code == 0


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        (["y"], (True, None, False)),
        (["a", "enter"], (True, None, True)),
        (["up", "enter", "enter"], (False, None, False)),
        ([*"nuse uv", "enter"], (False, "use uv", False)),
    ],
)
async def test_answers(show, quiet, keys, answer):
    quiet(-1)
    async with show(ASKING) as scene:
        await scene.press(*keys)
        assert await scene.until(lambda: answers(scene)) == [answer]


async def test_keys_in_flight_answer_nothing(show, quiet):
    quiet(1000)
    async with show(ASKING) as scene:
        await scene.press("enter", *"yes and")
        quiet(-1)  # however long the pause, a draft keeps the keys
        await scene.press(*" y")
        assert (scene.app.prompt.text, scene.app.approval.answered) == ("yes and y", set())
        await scene.press("tab", "y")
        assert await scene.until(lambda: answers(scene)) == [(True, None, False)]
        assert scene.app.prompt.text == "yes and y"


async def test_a_message_that_begins_with_a_saves_no_rule(show, quiet):
    quiet(-1)
    async with show(ASKING) as scene:
        await scene.press(*"also this", "enter")
        assert (await scene.until(lambda: scene.sent("send")))[0]["text"] == "also this"
        assert not scene.app.approval.answered


async def test_an_answer_from_elsewhere_closes_the_question(show):
    async with show(ASKING) as scene:
        scene.record(e.InterruptResponse(id="approval-1", kind="tool_approval", approved=True))
        await scene.until(lambda: "Allow" not in scene.text)


async def test_an_answer_that_fails_can_be_given_again(show, quiet):
    quiet(-1)
    async with show(ASKING) as scene:
        scene.session.service.errors["answer"] = VampError("The folder is gone.")
        await scene.press("y")
        await scene.sees("The folder is gone.")
        await scene.sees("Allow execute_command?")


async def test_approvals_and_ends_are_announced_once(show):
    async with show(ASKING[:2]) as scene:
        scene.app.announce = (news := []).append
        scene.record(ASKING[2], ASKING[2], session="child")  # a reconnect sends it again
        scene.record(DONE)
        await scene.settled()
        assert news == ["An approval is waiting.", "The turn is done."]


async def test_the_switcher_searches_and_opens(show, home):
    write_session(
        home, [user("Mend the taxes"), reply("Mended."), DONE], other := "01910000-0000-7000-8000-000000000002"
    )
    async with show(TASK) as scene:
        scene.app.link.enter = lambda text, echo: entered.append(text)
        entered = []
        await scene.press("x", "ctrl+s")
        await scene.sees("which session")
        await scene.press(*"TAXES", "enter")
        assert (entered, scene.app.prompt.text) == ([f"/resume {other}"], "x")
