"""The tools that a session has."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from vamp.activities.session import Session
from vamp.activities.tools import builtin
from vamp.activities.tools.tool import Tool


@cache
def builtin_tools() -> list[Tool[Any]]:
    return [import_module(module.name).TOOL for module in iter_modules(builtin.__path__, f"{builtin.__name__}.")]


async def known_tools(session: Session) -> dict[str, Tool[Any]]:
    return {tool.name: tool for tool in builtin_tools()}


def is_allowed(tool: Tool[Any], session: Session) -> bool:
    return session.profile.tools is None or tool.name in session.profile.tools or tool.name == "submit_plan"


async def offered_tools(session: Session) -> list[Tool[Any]]:
    return [
        tool for tool in (await known_tools(session)).values() if tool.offered(session) and is_allowed(tool, session)
    ]
