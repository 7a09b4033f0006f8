"""Tool calls, diffs, todo lists and approvals."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.text import Text

from vamp.cli.render.listings import subject
from vamp.cli.render.text import clean, count, exact, line
from vamp.protocol.events import InterruptRequest, ToolResult
from vamp.protocol.parts import Todo, ToolCall

MOST_DIFF_LINES = 40
MOST_OUTPUT_LINES = 5
MARKS = {"running": ("●", "yellow"), "success": ("✓", "green"), "error": ("✗", "red"), "denied": ("⊘", "yellow")}
_TODOS = {"pending": ("☐", ""), "in_progress": ("▸", "bold"), "completed": ("✓", "dim")}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@dataclass
class Indented:
    """Lines that wrap stay indented too."""

    text: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = self.text.split() if options.no_wrap else self.text.wrap(console, max(options.max_width - 2, 1))
        yield Text("\n").join(Text("  ") + each for each in lines)


def call_summary(call: ToolCall) -> str:
    return line(call.summary.removeprefix(f"{call.name}: ") if call.summary != call.name else "", 160)


def tool_line(call: ToolCall, result: ToolResult | None = None) -> Text:
    """One line a call. With no result, it is running."""
    mark, style = MARKS[result.status if result else "running"]
    text = Text.assemble((f"{mark} ", style), (line(call.name), "bold"), f" {call_summary(call)}".rstrip())
    if result and (note := _note(result)):
        text.append(f"  {note}", "dim")
    return text


def _note(result: ToolResult) -> str:
    details = result.details
    if details.diff:
        return diff_size(details.diff)
    if details.exit_code:
        return f"exit {details.exit_code}"
    if details.child:
        return f"session {line(details.child)}"
    return "denied" if result.status == "denied" else ""


def tool_body(result: ToolResult) -> Text | None:
    """What is worth showing under a finished call: its diff, its list, its last output, or why it failed."""
    details = result.details
    if details.diff:
        return diff(details.diff, MOST_DIFF_LINES)
    if details.todos:
        return todos(details.todos)
    if result.content.strip() and (details.exit_code is not None or details.child or result.status != "success"):
        return output_tail(result.content, from_start=details.exit_code is None)
    return None


def output_tail(output: str, most: int = MOST_OUTPUT_LINES, *, from_start: bool = False) -> Text:
    lines = clean(output).strip("\n").split("\n")
    shown = [each if len(each) <= 300 else each[:299] + "…" for each in (lines[:most] if from_start else lines[-most:])]
    if len(lines) > most:
        shown.insert(most if from_start else 0, f"… {count(len(lines) - most, 'more line')}")
    return Text("\n".join(shown), "dim")


def diff_rows(patch: str) -> list[tuple[str, str]]:
    """Each line with its kind: `+`, `-`, `@`, a space for context, or `file`."""
    lines = exact(patch).removesuffix("\n").split("\n")
    headers = {
        each
        for index in range(len(lines) - 2)
        if lines[index].startswith("--- ") and lines[index + 1].startswith("+++ ") and lines[index + 2].startswith("@@")
        for each in (index, index + 1)
    }
    return [
        ("file" if index in headers or each[:1] not in "+-@ \\" else each[:1], each) for index, each in enumerate(lines)
    ]


def diff(patch: str, most: int | None = None) -> Text:
    rows = diff_rows(patch)
    if most:  # under a tool's line, which names the file already
        rows = [row for row in rows if row[0] != "file"] or rows
    lines = [
        Text(each[:500] if most else each, "bold" if kind == "file" else _DIFF_STYLES.get(kind, "dim"))
        for kind, each in rows[:most]
    ]
    if most and len(rows) > most:
        lines.append(Text(f"… {count(len(rows) - most, 'more line')}", "dim"))
    return Text("\n").join(lines)


def diff_size(patch: str) -> str:
    kinds = [kind for kind, _ in diff_rows(patch)]
    return f"+{kinds.count('+')} -{kinds.count('-')}"


def todos(items: Sequence[Todo]) -> Text:
    return Text("\n").join(
        Text(f"{_TODOS[todo.status][0]} {line(todo.description)}", _TODOS[todo.status][1]) for todo in items
    )


def approval(request: InterruptRequest, *, sub_agent: bool = False, markdown: bool = True) -> RenderableType:
    """All that is about to happen, uncut, and why vamp asks."""
    asked = request.payload
    heading = Text.assemble(
        ("? ", "bold yellow"), "A sub-agent asks: " if sub_agent else "", (line(asked.tool), "bold"), "  ",
        (line(asked.why, 400), "yellow"),
    )  # fmt: skip
    if request.kind == "plan_approval" and markdown:
        from vamp.cli.render.markdown import Prose

        return Group(heading, Padding(Prose(str(asked.args.get("plan", asked.summary))), (0, 0, 0, 2)))
    parts = [diff(asked.diff)] if asked.diff else []
    if not (asked.diff and "path" in asked.args):  # an edit's diff says all that its arguments do
        parts.insert(0, Text(subject(asked.tool, asked.args, asked.summary)))
    if asked.rules:
        parts.append(Text(f"always would allow: {exact(', '.join(asked.rules))}", "dim"))
    return Group(heading, *map(Indented, parts))
