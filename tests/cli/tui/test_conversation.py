import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from rich.text import Text

from tests.cli.tui.scenes import DONE, OPTIONS, SESSION, TASK, asks, e, reply, result, tool, user
from vamp.cli.demo.film import screen_of
from vamp.cli.tui.entries import LONGEST_PIECE, Reply
from vamp.protocol.parts import Progress, Todo

HOSTILE = "[bold]x[/nope] \x1b]0;title\x07\x1b]52;c;aGk=\x07\x1b[2J\x9b1m\x08\u202e"


def turns(count):
    return [each for n in range(count) for each in (user(f"question {n}"), reply(f"answer {n}"), DONE)]


async def test_only_what_is_on_screen_is_laid_out(show):
    async with show(turns(2500)) as scene:
        assert "answer 2499" in scene.text
        await scene.press("pageup", "ctrl+home")
        await scene.sees("question 0")
        assert sum(bool(entry._laid_out) for entry in scene.app.conversation.entries) < 60


@pytest.mark.parametrize(("hold", "release"), [("ctrl+f", "ctrl+f"), ("pageup", "ctrl+end")])
async def test_new_output_moves_nothing_until_it_follows_again(show, hold, release):
    async with show(turns(30)) as scene:
        await scene.press(hold, "up")
        top = (await scene.settled()).splitlines()[:10]
        scene.record(*turns(10), user("the newest"))
        assert (await scene.settled()).splitlines()[:10] == top and not scene.app.prompt.text
        await scene.press(release)
        await scene.sees("the newest")


async def test_a_long_output_is_shown_whole(show):
    async with show() as scene:
        scene.app.link.print(Text(text := "\n".join(f"line {n}" if n % 50 else "" for n in range(1, 350))))
        await scene.sees("line 349")
        rows = [row.text for entry in scene.app.conversation.entries[1:] for row in entry.lines(Console(), 80, False)]
        assert rows == ["", *text.split("\n")]


async def test_a_retried_stream_replaces_its_text(show):
    async with show([user("Go.")]) as scene:
        scene.live("text", text="first try\n\n" * 400)
        await scene.sees("first try")
        scene.live("reply_started", model="m")
        scene.live("text", text="second")
        scene.record(reply("second try"), DONE)
        text = await scene.settled()
        assert "first" not in text and text.count("second") == 1


async def test_a_fork_from_another_shell_shows_its_branch(show):
    async with show(turns(2)) as scene:
        fork = e.Fork(from_head=f"{SESSION}/7", fork_point=f"{SESSION}/4", progress=Progress(), options=OPTIONS)
        scene.record(fork, parent=f"{SESSION}/4", branch=2)
        text = await scene.settled()
        assert "answer 0" in text and "question 1" not in text


async def test_dragging_copies_and_a_click_unfolds(show):
    async with show([user("日本語 and more"), *TASK[1:4], DONE]) as scene:
        rows = scene.text.splitlines()
        message, call = (next(y for y, row in enumerate(rows) if words in row) for words in ("日本語", "read_file"))
        await scene.pilot.mouse_down(offset=(5, message))
        await scene.pilot.hover(offset=(8, message + 2))
        await scene.pilot.mouse_up(offset=(8, message + 2))
        assert re.fullmatch("本語 and more\n\n▸ Reaso.?", await scene.until(lambda: scene.app.clipboard))
        await scene.sees("Copied.")
        await scene.pilot.click(offset=(5, call))
        await scene.sees("path: cart.py")
        assert "command: pytest" not in scene.text


async def test_no_view_lets_an_escape_code_through(show):
    call = tool("1", HOSTILE, HOSTILE, **{HOSTILE: HOSTILE})
    outcome = result(call, HOSTILE, "error", diff=f"+{HOSTILE}", todos=[Todo(id="1", description=HOSTILE)])
    story = [user(HOSTILE), reply(f"{HOSTILE} [a](b%1b[2J)", call, reasoning=HOSTILE), outcome, reply("", call)]
    async with show(story, (160, 80)) as scene:
        scene.live("tool_output", call_id="1", text=HOSTILE)
        scene.live("notice", text=HOSTILE)
        await scene.paste(HOSTILE)
        screens = [await scene.settled()]
        scene.record(e.Retry(reason=HOSTILE, at=None), asks(call, HOSTILE, diff=HOSTILE, rules=[HOSTILE]))
        await scene.press("ctrl+u", "tab", "ctrl+d", "ctrl+s")
        await scene.sees("which session")
        screens.append(await scene.settled())
    assert all(
        "[bold]x[/nope]" in text and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text) for text in screens
    )


async def test_no_colour_is_fixed_so_light_and_dark_terminals_both_suit(show):
    async with show(TASK, (80, 40)) as scene:
        styles = [segment.style for row in screen_of(scene.app) for segment in row if segment.style]
    assert all(not style.bgcolor or style.bgcolor.is_default for style in styles)
    assert {style.color.type.name for style in styles if style.color} == {"DEFAULT", "STANDARD"}


async def test_no_color(show, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with show(TASK, (80, 40)) as scene:
        styles = [segment.style for row in screen_of(scene.app) for segment in row if segment.style]
    assert all(not style.color or style.color.is_default for style in styles)


@pytest.mark.parametrize("size", [(1, 1), (8, 5)])
async def test_a_tiny_terminal_takes_keys(show, size):
    async with show([*TASK, user("Go."), asks(tool("1", "a", "b"), "why")], size) as scene:
        await scene.press("ctrl+d", "pageup", "tab", "pagedown", *"hi")
        await scene.settled()
        assert scene.app.prompt.text == "hi" and not scene.app.failure


BLOCKS = [
    "word " * 350 + "\n\n",
    "```python\n" + "word = 1\n\n" * 700 + "```\n\n",
    "- word\n" * 30 + "\n",
    "word " * 1300,
]


@settings(max_examples=8)
@given(st.lists(st.sampled_from(BLOCKS), max_size=4).map("\n".join), st.integers(50, 3000))
def test_a_reply_is_cut_the_same_however_it_arrives_and_loses_nothing(text, chunk):
    streamed, whole = Reply(), Reply().entries(text)
    for end in range(0, len(text), chunk):
        streamed.entries(text[:end])
    assert [each.text for each in streamed.entries(text)] == [each.text for each in whole]
    assert all(len(each.text) < LONGEST_PIECE + 20 for each in whole)
    shown = "\n".join(row.text for each in whole for row in each.lines(Console(), 80, False))
    assert shown.count("word") == text.count("word") and "```" not in shown
