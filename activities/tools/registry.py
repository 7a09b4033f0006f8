"""The tools that a session has."""

from contextlib import suppress
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from pydantic import ValidationError

from vamp.activities.steps.session import Session
from vamp.activities.tools import builtin
from vamp.activities.tools.mcp.tools import mcp_tools
from vamp.activities.tools.plugins import plugin_tools
from vamp.activities.tools.tool import Tool, ToolError
from vamp.protocol.parts import ToolCall
from vamp.protocol.views import one_line

SUMMARY_LENGTH = 160


@cache
def builtin_tools() -> list[Tool[Any]]:
    return [import_module(module.name).TOOL for module in iter_modules(builtin.__path__, f"{builtin.__name__}.")]


async def offered_tools(session: Session) -> list[Tool[Any]]:
    return [tool for tool in (await _allowed(session)).values() if tool.offered(session)]


async def find_tool(session: Session, name: str, *, approved: bool) -> Tool[Any]:
    """`approved`: an approved plan has ended plan mode by the time that its call runs."""
    tools = await _allowed(session)
    tool = tools.get(name)
    if tool and (approved or tool.offered(session) or (session.planning and tool.effect == "write")):
        return tool  # the gate tells a planner why it may not write
    names = ", ".join(each.name for each in tools.values() if each.offered(session))
    raise ToolError(f"There is no tool {name!r}. The tools are: {names}.")


def label(call: ToolCall, tools: list[Tool[Any]]) -> None:
    """Gives the workflow what it needs to schedule a call."""
    call.summary = one_line(call.name)
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool and not call.error:
        with suppress(ValidationError, ToolError):
            args = tool.parse(call.args)
            call.summary = one_line(f"{tool.name}: {tool.summary(args)}", SUMMARY_LENGTH).removesuffix(":")
            call.parallel = tool.parallel(args)


async def _allowed(session: Session) -> dict[str, Tool[Any]]:
    allowed, tools = session.allowed_tools, dict[str, Tool[Any]]()
    builtins = (tool.for_session(session) for tool in builtin_tools())
    for tool in (*builtins, *await plugin_tools(session), *await mcp_tools(session)):
        if allowed is None or tool.name in allowed or tool.name == "submit_plan":
            tools.setdefault(tool.name, tool)  # nothing takes the place of a built-in tool
    return tools
