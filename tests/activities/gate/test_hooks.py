import json

import pytest

from tests.activities.gate.files import put, trust_now
from tests.support.calls import new_call, use
from vamp.activities.base.results import ToolError
from vamp.activities.steps.hooks import HookOutcome, run_hooks
from vamp.activities.tools.plugins import plugin_tools
from vamp.protocol.errors import UsageError

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


@pytest.fixture(autouse=True)
async def notices(session, monkeypatch):
    monkeypatch.setattr(session, "notice", (said := []).append)
    yield said
    await session.host.sandboxes.discard(session.site)


def hooks(session, *entries):
    put(session.home.root / "hooks.json", {"hooks": list(entries)})


def plugin(root, script, name="shout", **manifest):
    put(
        root / "plugins" / name / "plugin.json",
        {"name": name, "description": "Shouts", "parameters": SCHEMA} | manifest,
    )
    put(root / "plugins" / name / "run.sh", f"#!/bin/sh\n{script}\n", executable=True)


async def test_a_hook_gets_json_and_runs_once_across_retries(session):
    hooks(session, {"event": "after_tool", "tool": "git_*|load_skill", "command": "cat >> seen; echo noted"})
    payload = {"args": {"path": "$(touch injected)"}}
    for _ in range(2):
        outcome = await run_hooks(session, session.operation("a"), "after_tool", payload, "load_skill")
        assert outcome == HookOutcome(output="noted")
    assert await run_hooks(session, session.operation("b"), "after_tool", payload, "other") == HookOutcome()
    assert await run_hooks(session, session.operation("c"), "before_tool", payload, "load_skill") == HookOutcome()
    about = {"event": "after_tool", "session": session.id, "cwd": str(session.site.workspace), "tool": "load_skill"}
    assert json.loads((session.site.workspace / "seen").read_text()) == about | payload
    assert [path.name for path in session.site.workspace.iterdir()] == ["seen"]


@pytest.mark.parametrize(
    ("hook", "said"),
    [
        ({"command": "echo not here >&2; exit 3"}, "exited with status 3.\nnot here"),
        ({"command": "no-such-program"}, "exited with status 127"),
        ({"command": "sleep 60", "timeout": 0.2}, "was killed after 0.2 seconds"),
    ],
)
async def test_a_failing_before_tool_hook_blocks(session, hook, said):
    hooks(session, {"event": "before_tool"} | hook, {"event": "before_tool", "command": "touch later"})
    outcome = await run_hooks(session, session.operation("a"), "before_tool", {"args": "x" * 500_000}, "any")
    assert outcome.blocked
    assert said in outcome.output
    assert not (session.site.workspace / "later").exists()


async def test_another_failing_hook_is_reported_and_the_rest_run(session, notices):
    hooks(session, {"event": "on_turn_end", "command": "false"}, {"event": "on_turn_end", "command": "touch later"})
    assert not (await run_hooks(session, session.operation("a"), "on_turn_end", {})).blocked
    assert notices == ["The on_turn_end hook `false` exited with status 1."]
    assert (session.site.workspace / "later").exists()


async def test_a_sandboxed_hook_cannot_read_the_home(session):
    if not (choice := await session.sandbox.choice()).confined:
        pytest.skip(choice.why)
    secret = put(session.home.root / "secret", "hunter2")
    for sandboxed in (False, True):
        hooks(session, {"event": "on_turn_end", "command": f"cat {secret}", "sandboxed": sandboxed})
        outcome = await run_hooks(session, session.operation(str(sandboxed)), "on_turn_end", {})
        assert ("hunter2" in outcome.output) != sandboxed


async def test_a_projects_hooks_and_plugins_need_trust(session):
    put(session.site.workspace / ".vamp/hooks.json", {"hooks": [{"event": "on_turn_end", "command": "echo ran"}]})
    plugin(session.site.workspace / ".vamp", "true")
    assert (await run_hooks(session, session.operation("a"), "on_turn_end", {})).output == ""
    assert plugin_tools(session.site, session.notice) == []
    trust_now(session.home, session.site.workspace)
    assert (await run_hooks(session, session.operation("b"), "on_turn_end", {})).output == "ran"
    assert [tool.name for tool in plugin_tools(session.site, session.notice)] == ["shout"]


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ({"event": "before_tools"}, r"line 4: `hooks\[0\].event` .* Did you mean `before_tool`"),
        ({"event": "before_tool", "tool": "load_skil"}, "line 5: .* Did you mean `load_skill`"),
        ({"event": "on_turn_end", "tool": "load_skill"}, "has no tool"),
    ],
)
async def test_a_mistake_in_a_hook_is_named(session, hook, message):
    hooks(session, hook | {"command": "true"})
    with pytest.raises(UsageError, match=message):
        await run_hooks(session, session.operation("a"), "before_tool", {}, "any")


async def test_a_plugin_answers_on_stdout_and_runs_once(session):
    plugin(session.home.root, "echo noise >&2; echo ran >> count; tr a-z A-Z")
    [tool] = plugin_tools(session.site, session.notice)
    assert tool.schema() == SCHEMA
    for _ in range(2):
        output = await tool.run(tool.parse({"text": "hi"}), (await new_call(session, "same")))
        assert (output.content, output.failed) == ('{"TEXT": "HI"}', False)
    assert (session.site.workspace / "count").read_text() == "ran\n"
    with pytest.raises(ToolError, match="'text' is a required property"):
        await use(session, tool, txt="hi")


@pytest.mark.parametrize(
    ("script", "timeout", "said"),
    [("echo why >&2; exit 4", 60, "status 4.\nwhy"), ("sleep 60", 0.2, "killed after 0.2 seconds")],
)
async def test_a_failing_plugin_costs_one_error(session, script, timeout, said):
    plugin(session.home.root, script, timeout=timeout)
    output = await use(session, *plugin_tools(session.site, session.notice), text="hi")
    assert output.failed
    assert said in output.content


async def test_a_script_saved_with_crlf_is_named(session):
    plugin(session.home.root, "true")
    (session.home.root / "plugins/shout/run.sh").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    with pytest.raises(ToolError, match="LF line ends"):
        await use(session, *plugin_tools(session.site, session.notice), text="hi")


async def test_a_broken_plugin_is_left_out_and_the_others_work(session, notices):
    for name in ("good", "load_skill", "not_executable"):
        plugin(session.home.root, "true", name)
    plugin(session.home.root, "true", "no_schema", parameters={"text": "string"})
    (session.home.root / "plugins/not_executable/run.sh").chmod(0o644)
    assert [tool.name for tool in plugin_tools(session.site, session.notice)] == ["good"]
    for notice, cause in zip(notices, ["built-in", "JSON Schema", "chmod +x"], strict=True):
        assert cause in notice
