"""Searches that run while the rest of the reply still streams.

Only the output is kept, in memory. The call itself comes later, passes the gate again, and takes that output.
"""

import asyncio
from itertools import takewhile

from vamp.activities.base.results import Output
from vamp.activities.steps.calls import call_of, verdict_on
from vamp.activities.steps.guards import check_settings
from vamp.activities.steps.hooks import load_hooks
from vamp.activities.steps.session import Session
from vamp.activities.tools.registry import find_tool
from vamp.protocol.parts import ToolCall

SEARCHES = ("ripgrep_search", "file_search", "list_dir", "git_status", "git_diff")  # these write nothing, anywhere
READS = (*SEARCHES, "read_file", "read_many_files")  # these are quick, and may store an image for the session

Early = asyncio.Task[Output | None]


class EarlyReads:
    """Of one model call."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._heard: list[tuple[ToolCall, Early | None]] = []

    def hear(self, place: int, call: ToolCall) -> None:
        """A call's arguments are whole. A place that comes again is of another try at the reply."""
        self._drop(place)
        leads = all(_reads(each) for each, _ in self._heard)  # after a change, it must see the change
        early = leads and _reads(call) and call.name in SEARCHES
        self._heard.append((call, asyncio.create_task(_search(self._session, call)) if early else None))

    def hand_over(self, calls: list[ToolCall]) -> dict[str, Early]:
        """By the ids of the calls in the whole reply. What is not part of it is dropped."""
        pairs = zip(calls, self._heard, strict=False)
        same = list(takewhile(lambda pair: (pair[0].name, pair[0].args) == (pair[1][0].name, pair[1][0].args), pairs))
        self._drop(len(same))
        self._heard = []
        return {call.id: task for call, (_, task) in same if task}

    def close(self) -> None:
        self._drop(0)

    def _drop(self, place: int) -> None:
        while len(self._heard) > place:
            if task := self._heard.pop()[1]:
                task.cancel()


def is_hooked(session: Session, tool: str) -> bool:
    """A hook may do anything, so it waits for the workflow."""
    return any(hook.event in ("before_tool", "after_tool") and hook.covers(tool) for hook in load_hooks(session.site))


def _reads(call: ToolCall) -> bool:
    return call.name in READS and not call.error


async def _search(session: Session, asked: ToolCall) -> Output | None:
    try:
        check_settings(session.site, session.notice)
        tool = find_tool(await session.tools(), asked.name)
        args, call = tool.parse(asked.args), await call_of(session, asked.id, "early")
        verdict = await verdict_on(session, tool, await tool.intent(args, call))
        return await tool.run(args, call) if verdict.decision == "allow" and not is_hooked(session, tool.name) else None
    except Exception:  # the call itself will meet it, and report it
        return None
