"""What each event looks like."""

from datetime import UTC, datetime
from typing import assert_never

from rich.console import RenderableType
from rich.text import Text

from vamp.cli.render import tools
from vamp.cli.render.text import clean, count, line
from vamp.cli.render.usage import tokens
from vamp.protocol import events as e
from vamp.protocol.parts import ToolCall
from vamp.protocol.views import TurnCost

MOST_MESSAGE_LINES = 20
_ENDINGS = {"failed": ("Failed", "red"), "limit": ("Stopped at a limit", "yellow"), "stopped": ("Stopped", "yellow")}


class Transcript:
    """Give it a session's events in order: a result's line needs its call."""

    def __init__(self, session: str, *, markdown: bool = True, whole: bool = False) -> None:
        self.session = session
        self.turn = TurnCost()
        self._markdown, self._whole = markdown, whole
        self._calls: dict[str, ToolCall] = {}

    def note(self, event: e.Event) -> None:
        """For an event that is not shown."""
        self.turn.take(event.data)
        if isinstance(event.data, e.AssistantMessage):
            self._calls = {call.id: call for call in event.data.tool_calls}

    def render(self, event: e.Event) -> list[RenderableType]:
        if event.session != self.session:
            return self._of_sub_agent(event)
        self.note(event)
        match event.data:
            case e.UserMessage() as message:
                return [user_message(message, None if self._whole else MOST_MESSAGE_LINES)]
            case e.AssistantMessage() as message:
                return [self.prose(message.content)] if message.content.strip() else []
            case e.ToolResult() as result:
                call = self._calls.get(result.tool_call_id) or ToolCall(id="", name=result.tool_name, args={})
                body = tools.tool_body(result)
                return [tools.tool_line(call, result), *([tools.Indented(body)] if body else [])]
            case e.InterruptRequest() as request:
                return [tools.approval(request, markdown=self._markdown)]
            case e.InterruptResponse(approved=False):
                return []  # the call's result follows, and says so
            case e.Reminder(source="shell", content=content) if self._whole:
                return [Text(clean(content).strip(), "dim")]
        return [text] if (text := remark(event.data)) else []

    def prose(self, text: str) -> RenderableType:
        if not self._markdown:
            return Text(clean(text).strip("\n"))
        from vamp.cli.render.markdown import Prose

        return Prose(text)

    def _of_sub_agent(self, event: e.Event) -> list[RenderableType]:
        match event.data:
            case e.InterruptRequest() as request:
                return [tools.approval(request, sub_agent=True, markdown=self._markdown)]
            case e.InterruptResponse() if text := remark(event.data):
                return [text]
        return []


def user_message(message: e.UserMessage, most: int | None = MOST_MESSAGE_LINES) -> Text:
    lines = clean(message.content).strip("\n").split("\n")
    shown = [each[:2000] if most else each for each in lines[:most]]
    text = Text.assemble(("❯ ", "bold cyan"), ("\n  ".join(shown), "bold"))
    if len(lines) > len(shown):
        text.append(f"\n  … {count(len(lines) - len(shown), 'more line')}", "dim")
    for name in [each.path for each in message.attachments] + [each.name for each in message.images]:
        text.append(f"\n  + {line(name)}", "dim")
    return text


def remark(data: e.Data) -> Text | None:
    """The line for an event that is neither a message nor a tool's. Every interface and export shows it."""
    match data:
        case e.InterruptResponse(approved=True, always=always):
            return Text("  Approved" + (", and saved as a rule." if always else "."), "green")
        case e.InterruptResponse(reason=reason):
            return Text(f"  Denied: {line(reason)}" if reason else "  Denied.", "yellow")
        case e.Retry() as retry:
            return Text(f"↻ {retry_text(retry)}", "yellow")
        case e.Check(command=command, passed=True):
            return Text.assemble(("✓ ", "green"), f"The check passed: {line(command)}")
        case e.Check(command=command, output=output):
            failed = Text.assemble(("✗ ", "red"), f"The check failed: {line(command)}")
            return Text("\n").join([failed, tools.output_tail(output)]) if output.strip() else failed
        case e.Reminder(source="problems", shown=shown):
            return Text(clean(shown), "yellow")
        case e.ModeSwitch(mode=mode):
            return Text(f"Mode: {mode}.", "cyan")
        case e.Compaction() as done:
            return Text(compaction_text(done), "cyan")
        case e.Fork() | e.Undo() | e.Redo():
            done_to = {"fork": "Forked here.", "undo": "Undid a turn.", "redo": "Put a turn back."}[data.type]
            return Text(f"{done_to} {clean(data.report)}".strip(), "cyan")
        case e.TurnEnd(outcome=outcome, reason=reason) if outcome in _ENDINGS:
            word, style = _ENDINGS[outcome]
            said = clean(reason).strip()
            return Text(said if said.startswith("Stopped") else f"{word}: {said}" if said else f"{word}.", style)
        case e.SessionEnd(reason=reason):
            return Text(f"The session has ended: {line(reason)}", "yellow")
        case e.UserMessage() | e.AssistantMessage() | e.ToolResult() | e.InterruptRequest() | e.Reminder():
            return None  # each interface lays these out in its own way
        case (
            e.SessionStart()
            | e.Settings()
            | e.SystemPrompt()
            | e.BranchSwitch()
            | e.Billed()
            | e.TurnEnd()
            | e.Unknown()
        ):
            return None
    assert_never(data)


def compaction_text(done: e.Compaction) -> str:
    return f"Compacted the conversation from {tokens(done.tokens_before)} to {tokens(done.tokens_after)} tokens."


def retry_text(retry: e.Retry) -> str:
    reason = line(retry.reason, 400).rstrip(".")
    if retry.at is None:
        return f"{reason}. Waiting until a vamp command brings the key."
    seconds = round((retry.at - datetime.now(UTC)).total_seconds())
    what = "Next try, on a fallback model," if retry.fallback else "Next try"
    return f"{reason}. {what} at {retry.at.astimezone():%H:%M:%S}{f' (in {seconds} s)' if seconds > 0 else ''}."
