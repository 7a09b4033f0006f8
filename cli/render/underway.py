"""What is happening right now: all that the next event will replace."""

import time
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from vamp.cli.render import tools
from vamp.cli.render.text import line
from vamp.protocol import events as e
from vamp.protocol import live
from vamp.protocol.parts import ToolCall

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
KEPT_OUTPUT = 4000


class Underway:
    """A fold of a session's updates. As a renderable, it is the reply so far, the running tools and a spinner."""

    def __init__(self, session: str, hint: str = "Ctrl+C stops") -> None:
        self.session, self.hint = session, hint
        self.since: float | None = None  # when the running turn was first seen
        self.text = self.reasoning = ""
        self.calls: dict[str, ToolCall] = {}  # those with no result yet
        self.output: dict[str, str] = {}
        self.approvals: dict[str, tuple[str, e.InterruptRequest]] = {}  # by id, each with its session
        self.retry: e.Retry | None = None
        self.reconnecting = False

    def take(self, update: live.Update) -> None:
        self.reconnecting = isinstance(update, live.Reconnecting)
        match update:
            case live.Reconnecting():
                self.output = {}  # a new worker sends it from the start
            case live.ReplyStarted():
                self.text, self.reasoning, self.retry = "", "", None
            case live.Text(text=text):
                self.text += text
            case live.Reasoning(text=text):
                self.reasoning = (self.reasoning + text)[-KEPT_OUTPUT:]
            case live.ToolOutput(call_id=call, text=text):
                self.output[call] = (self.output.get(call, "") + text)[-KEPT_OUTPUT:]
            case live.Recorded(event=event):
                self.record(event)

    def record(self, event: e.Event) -> None:
        match event.data:
            case e.InterruptRequest() as request:
                self.approvals = self.approvals | {request.id: (event.session, request)}
            case e.InterruptResponse(id=answered):
                self.approvals = {id: each for id, each in self.approvals.items() if id != answered}
            case _ if event.session == self.session:
                self._record_own(event.data)
            case e.TurnEnd():
                self.approvals = {id: each for id, each in self.approvals.items() if each[0] != event.session}

    def _record_own(self, data: e.Data) -> None:
        # Another thread may be drawing, so a collection that it iterates over is replaced, never changed.
        match data:
            case e.UserMessage():
                self.since = self.since or time.monotonic()
            case e.AssistantMessage(tool_calls=calls):
                self.text, self.reasoning, self.retry = "", "", None
                self.calls, self.output = {call.id: call for call in calls}, {}
            case e.ToolResult(tool_call_id=done):
                self.calls = {id: call for id, call in self.calls.items() if id != done}
            case e.Retry():
                self.text, self.reasoning, self.retry = "", "", data
            case e.TurnEnd():
                self.since, self.text, self.reasoning, self.retry = None, "", "", None
                self.calls, self.approvals = {}, {}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        room = max(console.height - 6, 3)
        rows = [row for part in self._parts(room) for row in console.render_lines(part, options, pad=False)]
        for row in rows[-room:]:
            yield from row
            yield Segment.line()

    def _parts(self, room: int) -> list[Any]:
        if self.reconnecting:
            return [Text(f"{_spinner()} Reconnecting to the service…", "yellow")]
        if self.since is None or self.approvals:
            return []
        parts: list[Any] = []
        if text := self.text:
            from vamp.cli.render.markdown import Prose, last_lines

            parts.append(Prose(last_lines(text, room)))
        elif self.reasoning.strip():
            parts.append(Text(line(self.reasoning[-240:], 240), "dim italic"))
        for call in self.calls.values():
            parts.append(tools.tool_line(call))
            if output := self.output.get(call.id, "").strip():
                parts.append(tools.Indented(tools.output_tail(output)))
        doing = _waiting(self.retry) if self.retry else "Thinking" if self.reasoning and not text else "Working"
        return [
            *parts,
            Text(f"{_spinner()} {doing}  {time.monotonic() - (self.since or 0):.0f} s · {self.hint}", "dim"),
        ]


def _waiting(retry: e.Retry) -> str:
    return f"Next try in {max(retry.at.timestamp() - time.time(), 0):.0f} s ·" if retry.at else "Waiting for the key"


def _spinner() -> str:
    return SPINNER[int(time.monotonic() * 10) % len(SPINNER)]
