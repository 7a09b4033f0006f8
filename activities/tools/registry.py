"""The tools that a session has."""

from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from vamp.activities.base.results import ToolError
from vamp.activities.tools import builtin
from vamp.activities.tools.mcp.tools import McpTools
from vamp.activities.tools.plugins import plugin_tools
from vamp.activities.tools.tool import Situation, Tool
from vamp.protocol.parts import ToolCall
from vamp.protocol.views import one_line

SUMMARY_LENGTH = 160
EDIT_TOOLS = ("apply_patch", "apply_search_replace")


@cache
def builtin_tools() -> list[Tool[Any]]:
    return [import_module(f"{builtin.__name__}.{name}").TOOL for name in builtin.NAMES]


async def offered_tools(mcp: McpTools, situation: Situation) -> list[Tool[Any]]:
    allowed, tools = situation.allowed, dict[str, Tool[Any]]()
    builtins = (tool.fitted(situation) for tool in builtin_tools())
    for tool in (*builtins, *plugin_tools(situation.site, situation.notice), *await mcp.of(situation)):
        if allowed is None or tool.name in allowed or tool.name == "submit_plan":
            tools.setdefault(tool.name, tool)  # nothing takes the place of a built-in tool
    return [tool for tool in tools.values() if tool.offered(situation)]


def find_tool(tools: list[Tool[Any]], name: str) -> Tool[Any]:
    if tool := next((tool for tool in tools if tool.name == name), None):
        return tool
    raise ToolError(f"There is no tool {name!r}. The tools are: {', '.join(each.name for each in tools)}.")


def listed(tools: list[Tool[Any]], *, patches: bool) -> list[Tool[Any]]:
    """A model is told of the one edit tool that it was trained on. It may call the other all the same."""
    own, other = EDIT_TOOLS if patches else reversed(EDIT_TOOLS)
    return [tool for tool in tools if tool.name != other] if any(tool.name == own for tool in tools) else tools


def resolve(tools: list[Tool[Any]], call: ToolCall) -> tuple[Tool[Any], dict[str, Any]]:
    """The tool that carries a call out, and its arguments."""
    for tool in tools:
        if args := tool.adopt(call.name, call.args):
            return tool, args
    return find_tool(tools, call.name), call.args


def label(call: ToolCall, tools: list[Tool[Any]]) -> None:
    """Gives the workflow what it needs to schedule a call."""
    call.summary = one_line(call.name)
    if not call.error:
        with suppress(ValidationError, ToolError):
            tool, given = resolve(tools, call)
            args = tool.parse(given)
            call.summary = one_line(f"{tool.name}: {tool.summary(args)}", SUMMARY_LENGTH).removesuffix(":")
            call.parallel = tool.parallel(args)
