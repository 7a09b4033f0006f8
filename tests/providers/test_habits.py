"""What real models do with vamp's tools."""

import json

import pytest

from tests.activities.tools.mcp.support import ask, configure, new_turn, unruly
from tests.doubles import Messages
from tests.support.driver import data_of
from vamp.activities.tools.registry import builtin_tools
from vamp.scripted import Reply, call

EMPTY = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


def example(schema):
    match schema:
        case {"enum": [first, *_]}:
            return first
        case {"type": "array", "items": item}:
            return [example(item)]
        case {"type": "object", "properties": properties}:
            return {name: example(each) for name, each in properties.items()}
    return {"string": "a", "integer": 1}[schema["type"]]


@pytest.mark.parametrize("tool", builtin_tools(), ids=lambda tool: tool.name)
def test_an_empty_optional_argument_means_not_given(tool):
    properties, required = tool.schema()["properties"], tool.schema().get("required", [])
    needed = {name: example(properties[name]) for name in required}
    blanks = {name: EMPTY[each["type"]] for name, each in properties.items()}
    assert tool.parse(blanks | needed) == tool.parse(needed)


def test_an_empty_argument_that_is_required_is_kept():
    [replace] = (tool for tool in builtin_tools() if tool.name == "apply_search_replace")
    assert replace.parse({"path": "a", "search": "b", "replace": ""}).replace == ""


async def test_an_mcp_server_gets_empty_arguments_as_they_are(session):
    blanks = {"count": 0, "text": "", "tags": [], "parent": None}
    assert await ask(session, (await new_turn(session, kit=unruly()))["kit__echo"], **blanks) == blanks


def test_a_plan_outside_plan_mode_is_an_error_and_asks_nobody(vamp, model):
    model.play(call("submit_plan", plan="1. Do it."), "Done.")
    events = vamp.turn("Do it.")
    [result] = data_of(events, "tool_result")
    assert (result["status"], data_of(events, "interrupt_request")) == ("error", [])
    assert "not plan mode" in result["content"]


def test_a_tool_that_claude_finds_by_searching_costs_no_cache(vamp, workspace):
    many = [{"name": f"tool{number}", "inputSchema": {"type": "object"}} for number in range(60)]
    (workspace / "tools.json").write_text(json.dumps(many))
    steps = call("mcp_search", query="kit__echo"), call("kit__echo", word="hi"), Reply("Done.")
    with Messages() as double:
        double.play(*(Reply(step.text, step.calls, "Hm.") for step in steps))
        vamp.configure(models={"main": double.entry()})
        configure(vamp.home, kit=unruly("instructs"))
        try:
            events = vamp.turn("Echo it.", "--yes")
        finally:
            (vamp.home.root / "mcp.json").unlink()
    first, second, third = double.requests
    assert [result["status"] for result in data_of(events, "tool_result")] == ["success"] * 2
    assert ["kit__echo" in request.tools for request in double.requests] == [False, True, True]
    assert (second.cached, third.cached, third.dropped) == (first.tokens, second.tokens, [])
    assert third.text.count("Always list before you echo.") == 1
