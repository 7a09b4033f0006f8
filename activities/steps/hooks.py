"""Runs the hooks of hooks.json, each once however often its step is tried."""

import json
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from vamp.activities.base.journal import Operation
from vamp.activities.base.site import Site
from vamp.activities.gate.permissions import check_tool_name
from vamp.activities.sandbox.commands import Command
from vamp.activities.steps.session import Session
from vamp.activities.tools import builtin
from vamp.activities.tools.programs import PRELUDE, Seconds
from vamp.protocol.base import stable_id
from vamp.protocol.config import Section
from vamp.settings.trust import settings_files
from vamp.settings.userfiles import mistake, read_json

MOST_OUTPUT = 10_000  # characters of one hook

Event = Literal["before_tool", "after_tool", "on_write", "on_session_start", "on_approval", "on_turn_end"]


class Hook(Section):
    event: Event
    command: Annotated[str, Field(min_length=1)]
    tool: str | None = None
    timeout: Seconds = 30
    sandboxed: bool = False

    @property
    def tools(self) -> list[str]:
        return [name.strip() for name in self.tool.split("|")] if self.tool else []

    def covers(self, tool: str | None) -> bool:
        return not self.tool or any(fnmatchcase(tool or "", name) for name in self.tools)


class HooksFile(Section):
    hooks: list[Hook] = []


@dataclass(frozen=True)
class HookOutcome:
    blocked: bool = False
    output: str = ""  # for the model


async def run_hooks(
    session: Session, operation: Operation, event: Event, payload: dict[str, Any], tool: str | None = None
) -> HookOutcome:
    """In the order written, the user's first. The first `before_tool` hook that fails blocks the call."""
    hooks = {hook.command: hook for hook in load_hooks(session.site) if hook.event == event and hook.covers(tool)}
    said = []
    for hook in hooks.values():
        about = {"event": event, "session": session.id, "cwd": session.options.cwd, "tool": tool}
        command = Command(
            PRELUDE + hook.command,
            timeout=hook.timeout,
            writable=not session.planning,
            unsandboxed=not hook.sandboxed,
            stdin=json.dumps(about | payload, default=str) + "\n",
        )
        # Named by its command, not its place: the file may be edited between two tries.
        result = await session.sandbox.run(operation.part(stable_id(event, hook.command)), command)
        output = result.output.strip()[-MOST_OUTPUT:]
        if not result.succeeded:
            failure = f"`{hook.command[:80]}` {result.how_it_failed(hook.timeout)}."
            output = f"{failure}\n{output}".strip()
            if event == "before_tool":
                return HookOutcome(blocked=True, output=output)
            session.notice(f"The {event} hook {failure}")
            output = f"The {event} hook {output}"
        said.append(output)
    return HookOutcome(output="\n".join(filter(None, said)))


def load_hooks(site: Site) -> list[Hook]:
    """Raises `UsageError` if a file has a mistake, since a hook may be a guard."""
    return [hook for path in settings_files(site.home, site.project, "hooks.json") for hook in read_hooks(path)]


def read_hooks(path: Path) -> list[Hook]:
    hooks = read_json(path, HooksFile).hooks
    for place, hook in enumerate(hooks):
        if hook.tool not in (None, "", "*") and hook.event in ("on_session_start", "on_turn_end"):
            raise mistake(path, ("hooks", place, "tool"), f"does not go with {hook.event}, which has no tool.")
        for name in hook.tools:
            check_tool_name(path, ("hooks", place, "tool"), name, builtin.NAMES)
    return hooks
