"""The main screens, as text. `pytest tests/tui --snapshot-update` writes them again."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.cli.tui.scenes import ASKING, DIFF, EDIT, TASK, asks, e, reply, result, tool, user, write_session
from vamp.cli.render.underway import SPINNER
from vamp.protocol.parts import Todo

PLAN = tool("6", "submit_plan", "", plan="1. Add a `Discount` type\n2. Use it in **total**")
AGENTS = [tool(id, "spawn_agent", task, task=task) for id, task in (("7", "Review cart.py"), ("8", "Review tax.py"))]
SERVER = tool("9", "execute_command", "npm run dev", command="npm run dev", background=True)
TEST = tool("10", "execute_command", "pytest -q", command="pytest -q")
LIST = tool("11", "write_update_todos", "3 items")
TODOS = [
    Todo(id="1", description="Find the fault", status="completed"),
    Todo(id="2", description="Run the tests", status="in_progress"),
    Todo(id="3", description="Update the changelog"),
]


class Screen(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture
def looks_right(snapshot, quiet, monkeypatch):
    monkeypatch.setattr("vamp.cli.tui.help.__version__", "VERSION")
    quiet(-1)

    async def check(scene):
        text = re.sub(rf"[{SPINNER}]", "*", await scene.settled())
        assert re.sub(r"(\d+ min )?\d+ s\b", "N s", text) + "\n" == snapshot.use_extension(Screen)

    return check


@pytest.mark.parametrize(
    ("events", "size", "keys"),
    [
        pytest.param([], (80, 24), [], id="empty"),
        pytest.param(TASK, (80, 40), [], id="task"),
        pytest.param(TASK, (200, 50), ["tab", "ctrl+d"], id="wide-unfolded-with-diff"),
        pytest.param(TASK + ASKING, (30, 60), [], id="narrow"),
        pytest.param(ASKING, (80, 24), [], id="approval"),
        pytest.param(ASKING, (80, 24), [*"nuse uv"], id="denial"),
        pytest.param([user("Fix it."), reply("", EDIT), asks(EDIT, "--ask", diff=DIFF)], (80, 24), [], id="edit"),
        pytest.param(
            [user("Fix it."), reply("", EDIT), asks(EDIT, "--ask", diff=DIFF)], (80, 24), ["ctrl+d"], id="diff"
        ),
        pytest.param(
            [e.ModeSwitch(mode="plan"), user("Plan it."), reply("", PLAN), asks(PLAN, "A plan", kind="plan_approval")],
            (80, 24),
            [],
            id="plan",
        ),
        pytest.param(
            [user("Go."), reply("Done."), e.Check(command="make test", passed=False, output="1 failed"), reply("Now.")],
            (80, 24),
            [],
            id="check",
        ),
    ],
)
async def test_screen(show, looks_right, events, size, keys):
    async with show(events, size) as scene:
        await scene.press(*keys)
        await looks_right(scene)


async def test_running(show, looks_right):
    async with show([user("Go."), reply("", LIST), result(LIST, todos=TODOS), reply("", TEST)]) as scene:
        scene.live("tool_output", call_id=TEST.id, text="collected 4 items\n...")
        await scene.press(*"and the docs", "enter", *"a draft")
        await scene.until(lambda: scene.sent("send"))
        await looks_right(scene)


async def test_streaming(show, looks_right):
    async with show([user("Explain.")]) as scene:
        scene.live("reasoning", text="First this.\nThen that.")
        scene.live("text", text="Like **so**:\n\n```python\ndef total(")
        await looks_right(scene)


async def test_retry(show, looks_right):
    retry = e.Retry(reason="429 from openai", at=datetime.now(UTC) + timedelta(hours=1))
    async with show([user("Go."), retry]) as scene:
        await looks_right(scene)


async def test_sub_agents_and_jobs(show, looks_right):
    async with show([user("Review."), reply("", SERVER), result(SERVER, "Started job 1"), reply("", *AGENTS)]) as scene:
        assert "2 sub-agents at work" in scene.text
        scene.record(ASKING[-1], session="child")
        await looks_right(scene)


async def test_completion(show, looks_right):
    async with show() as scene:
        await scene.press(*"/mo")
        await scene.until(lambda: scene.app.completions.chosen)
        await looks_right(scene)


async def test_fork_picker(show, looks_right):
    async with show([*TASK, user("Now the taxes."), reply("Done."), TASK[-1]]) as scene:
        await scene.press(*"/fork", "enter")
        await scene.sees("Fork before")
        await looks_right(scene)


async def test_switcher(show, home, looks_right, monkeypatch):
    monkeypatch.setattr("vamp.cli.render.listings.age", lambda *_: "now")
    write_session(home, ASKING, "01910000-0000-7000-8000-000000000002")
    write_session(home, [user("Still at work")], "01920000-0000-7000-8000-000000000003")
    async with show(TASK) as scene:
        await scene.press("ctrl+s")
        await scene.sees("which session")
        await looks_right(scene)
