"""Turns a session's events and live output into the protocol's updates."""

import os
import time
from collections.abc import Iterator
from typing import Any, assert_never

from acp import schema

from vamp.cli.acp.content import diff_content, fenced, text_block, text_content
from vamp.cli.render.text import line
from vamp.protocol import events as e
from vamp.protocol import live
from vamp.protocol.parts import ToolCall

KINDS: dict[schema.ToolKind, tuple[str, ...]] = {
    "read": ("read_file", "read_many_files", "list_dir", "git_status", "git_diff", "hover", "diagnostics"),
    "edit": ("rename_symbol", "write_file", "apply_search_replace"),
    "delete": ("delete_file",),
    "search": ("file_search", "ripgrep_search", "go_to_definition", "find_references", "memory_search"),
    "execute": ("execute_command", "job", "git_commit"),
    "think": ("write_update_todos", "spawn_agent"),
    "fetch": ("web_read", "web_search"),
    "switch_mode": ("submit_plan",),
}
OUTPUT_TAIL = 4000  # characters. Each update holds a call's whole content, so a command's are short and far apart.
OUTPUT_SECONDS = 0.2


def tool_kind(name: str) -> schema.ToolKind:
    return next((kind for kind, names in KINDS.items() if name in names), "other")


def call_id(event: e.Event, id: str) -> str:
    """A sub-agent's calls may have the same ids as its parent's."""
    return f"{event.session[-8:]}-{id}"


def aside(text: str) -> schema.AgentMessageChunk:
    """A word from vamp, not from the model."""
    return schema.AgentMessageChunk(content=text_block(f"\n\n> {line(text, 2000)}\n\n"))


class Stream:
    """An editor cannot take text back, so of a reply that starts again, only what is new goes out."""

    def __init__(self) -> None:
        self.text = self._shown = ""

    def news(self) -> str:
        if self._shown.startswith(self.text):
            return ""
        goes_on = self.text.startswith(self._shown)
        new = self.text[len(self._shown) :] if goes_on else f"\n\n> The reply starts again.\n\n{self.text}"
        self._shown = self.text
        return new


class Translator:
    def __init__(self) -> None:
        self._said, self._thought = Stream(), Stream()
        self._calls: dict[str, tuple[str, ToolCall]] = {}  # those with no result yet, and the editor's id for each
        self._output: dict[str, tuple[str, float]] = {}  # with when it last went out

    def translate(self, update: live.Update) -> Iterator[Any]:
        match update:
            case live.Recorded(event=event):
                yield from self._event(event)
            case live.ReplyStarted():
                self._said.text = self._thought.text = ""
            case live.Text() | live.Reasoning():
                (self._said if isinstance(update, live.Text) else self._thought).text += update.text
                yield from self._reply()
            case live.ToolStarted(call_id=id) if id in self._calls:
                yield schema.ToolCallProgress(tool_call_id=self._calls[id][0], status="in_progress")
            case live.ToolOutput(call_id=id, text=text) if id in self._calls:
                tail, sent = self._output.get(id, ("", 0.0))
                tail = (tail + text)[-OUTPUT_TAIL:]
                if (now := time.monotonic()) - sent > OUTPUT_SECONDS:
                    sent, content = now, text_content(tail, verbatim=True)
                    yield schema.ToolCallProgress(tool_call_id=self._calls[id][0], content=[content])
                self._output[id] = tail, sent
            case live.Notice(text=text):
                yield aside(text)

    def _reply(self) -> Iterator[Any]:
        if thought := self._thought.news():
            yield schema.AgentThoughtChunk(content=text_block(thought))
        if said := self._said.news():
            yield schema.AgentMessageChunk(content=text_block(said))

    def _event(self, event: e.Event) -> Iterator[Any]:
        match data := event.data:
            case e.UserMessage(content=content):
                yield schema.UserMessageChunk(content=text_block(content))
            case e.AssistantMessage() as message:
                self._said.text, self._thought.text = message.content, message.reasoning_content
                yield from self._reply()
                self._said, self._thought = Stream(), Stream()
                yield from (self._start(event, call) for call in message.tool_calls)
                if message.context_window:
                    used = message.usage.input_tokens + message.usage.output_tokens
                    yield schema.UsageUpdate(used=used, size=message.context_window)
            case e.ToolResult() as result if result.tool_call_id in self._calls:
                yield from self._finish(event, result)
            case e.Retry(reason=reason):
                yield aside(reason)
            case e.Check(command=command, passed=passed, output=output):
                yield aside(f"The check {'passed' if passed else 'failed'}: {command}")
                if not passed:
                    yield schema.AgentMessageChunk(content=text_block(f"{fenced(output[-OUTPUT_TAIL:])}\n\n"))
            case e.Compaction():
                yield aside("The earlier conversation was summarized to make room.")
            case e.Fork() | e.Undo() | e.Redo() | e.BranchSwitch():
                yield aside("The conversation was taken to another point. Reopen the session to see it as it is now.")
            case e.TurnEnd(outcome=outcome, reason=reason):
                self._said, self._thought = Stream(), Stream()
                if outcome in ("limit", "failed"):
                    yield aside(reason)
            case e.InterruptRequest() | e.InterruptResponse() | e.ModeSwitch() | e.Settings():
                pass  # these are for `EditorSession`
            case (
                e.SessionStart()
                | e.SystemPrompt()
                | e.Reminder()
                | e.ToolResult()
                | e.Billed()
                | e.SessionEnd()
                | e.Unknown()
            ):
                pass
            case _:
                assert_never(data)

    def _start(self, event: e.Event, call: ToolCall) -> schema.ToolCallStart:
        self._calls[call.id] = call_id(event, call.id), call
        path = call.args.get("path")
        return schema.ToolCallStart(
            tool_call_id=self._calls[call.id][0],
            title=line(call.summary or call.name),
            kind=tool_kind(call.name),
            status="pending",
            raw_input=call.args,
            locations=[schema.ToolCallLocation(path=os.path.join(event.cwd, path))] if isinstance(path, str) else [],
        )

    def _finish(self, event: e.Event, result: e.ToolResult) -> Iterator[Any]:
        (id, call), details = self._calls.pop(result.tool_call_id), result.details
        self._output.pop(call.id, None)
        diffs = diff_content(details.diff or "", call.args, event.cwd)
        yield schema.ToolCallProgress(
            tool_call_id=id,
            status="completed" if result.status == "success" else "failed",
            content=[*(diffs or [text_content(result.content, verbatim=True)])],
        )
        if details.todos is not None:
            yield schema.AgentPlanUpdate(
                entries=[
                    schema.PlanEntry(content=line(todo.description, 500), priority="medium", status=todo.status)
                    for todo in details.todos
                ]
            )
