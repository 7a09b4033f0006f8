"""The words in which events reach the model."""

from pydantic_core import to_json

from vamp.protocol import events as e
from vamp.protocol.parts import Progress, ToolCall

EMPTY = "(empty)"  # providers refuse a message without text
NO_RESULT = "This call was interrupted. Whether it had any effect is unknown."


def reminder(text: str) -> str:
    return f"<reminder>\n{text}\n</reminder>"


GO_ON = reminder("Go on.")
CUT_OFF = reminder("The output limit cut your reply off. Go on from where it ended.")


def arguments_of(call: ToolCall) -> str:
    return to_json(call.args).decode()


def text_of(data: e.Data) -> str:
    match data:
        case e.AssistantMessage():
            calls = (f"{call.name}({arguments_of(call)})" for call in data.tool_calls)
            return "\n".join([data.content, *calls]).strip()
        case e.ToolResult():
            return data.content
        case e.UserMessage():
            files = (f'<file path="{file.path}">\n{file.content}\n</file>' for file in data.attachments)
            return "\n\n".join([data.content, *files])
        case e.Reminder():
            return reminder(data.content)
        case e.Check():
            return reminder(f"The work is done when `{data.command}` passes. It failed:\n{data.output}")
    return ""


def recap(summary: str, progress: Progress) -> str:
    parts = [f"The earlier part of this conversation was replaced by this summary:\n\n{summary}"]
    if progress.plan:
        parts.append(f"The plan that the user approved:\n\n{progress.plan}")
    if progress.todos:
        todos = "\n".join(f"- {todo.id} [{todo.status}] {todo.description}" for todo in progress.todos)
        parts.append(f"The todo list:\n{todos}")
    return reminder("\n\n".join(parts))
