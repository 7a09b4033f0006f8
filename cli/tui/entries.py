"""The kinds of entry in a conversation."""

import json
import re
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

from vamp.cli.render import tools
from vamp.cli.render.markdown import Prose, open_fence
from vamp.cli.render.text import clean, exact, line
from vamp.cli.render.transcript import MOST_MESSAGE_LINES, user_message
from vamp.cli.tui.pager import Entry
from vamp.protocol import events as e
from vamp.protocol.parts import ToolCall

FOLDED_DIFF_LINES = 12
MOST_UNFOLDED_LINES = 1000
USUAL_PIECE, LONGEST_PIECE = 1500, 6000  # characters
_NEW_BLOCK = re.compile(r"\n\n(?=\S)")


@dataclass
class Hanging:
    """A body beside its mark. Lines that wrap stay under the body."""

    mark: Text
    body: RenderableType
    repeat: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = self.mark.cell_len
        mark = list(Text.assemble(self.mark).render(console))
        rows = console.render_lines(self.body, options.update(width=max(options.max_width - width, 1)), pad=False)
        for number, row in enumerate(rows):
            yield from mark if self.repeat or not number else [Segment(" " * width)]
            yield from (*row, Segment.line())


def marked(text: Text) -> Hanging:
    """For a line that starts with a mark and a space."""
    mark, body = text.divide([2])
    return Hanging(mark, body)


def quoted(body: RenderableType) -> Hanging:
    return Hanging(Text("  │ ", "dim"), body, repeat=True)


class Message(Entry):
    def __init__(self, message: e.UserMessage) -> None:
        super().__init__()
        self.message = message

    def content(self, expanded: bool) -> RenderableType:
        lines = user_message(self.message, MOST_UNFOLDED_LINES if expanded else MOST_MESSAGE_LINES).split(
            allow_blank=True
        )
        return Group(*map(marked, lines))


class Thought(Entry):
    def __init__(self, text: str, *, live: bool = False) -> None:
        super().__init__()
        self.text, self.live = text, live

    def content(self, expanded: bool) -> RenderableType:
        if expanded:
            return Group(Text("▾ Reasoning", "dim"), quoted(Text(clean(self.text).strip(), "dim italic")))
        glimpse = line(self.text.strip().rpartition("\n")[2][-200:] if self.live else self.text)
        folded = Text.assemble("▸ Reasoning  ", (glimpse, "italic"), style="dim")
        return _OneLine(folded)


@dataclass
class _OneLine:
    text: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.truncate(options.max_width, overflow="ellipsis")
        yield self.text


class Tool(Entry):
    def __init__(self, call: ToolCall, *, gap: bool) -> None:
        super().__init__(gap=gap)
        self.call, self.output = call, ""
        self.result: e.ToolResult | None = None

    def content(self, expanded: bool) -> RenderableType:
        heading = tools.tool_line(self.call, self.result)
        if self.call.args.get("background") is True:
            heading.append("  in the background", "dim")
        parts = self._everything() if expanded else self._glimpse()
        return Group(marked(heading), *(quoted(part) for part in parts if part))

    def _glimpse(self) -> list[RenderableType | None]:
        """Most calls need nothing under their line."""
        result = self.result
        if not result:
            return [tools.output_tail(self.output) if self.output.strip() else None]
        if result.details.diff:
            return [tools.diff(result.details.diff, FOLDED_DIFF_LINES)]
        if result.details.plan:
            return [Prose(result.details.plan)]
        return [tools.tool_body(result) if result.status != "success" or result.details.child else None]

    def _everything(self) -> list[RenderableType | None]:
        arguments: list[RenderableType | None] = [
            Text.assemble((f"{line(name)}: ", "cyan"), _argument(value)) for name, value in self.call.args.items()
        ]
        result = self.result
        if result and result.details.todos and not result.details.plan:
            return [tools.todos(result.details.todos)]
        patch = result and result.details.diff
        output = Text(clean(result.content if result else self.output).strip("\n"), "dim")
        return [*arguments, output, tools.diff(patch, MOST_UNFOLDED_LINES) if patch else None]


def _argument(value: object) -> str:
    text = exact(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).rstrip("\n")
    return "\n" + tools.output_tail(text, MOST_UNFOLDED_LINES, from_start=True).plain if "\n" in text else text


class _Piece(Entry):
    def __init__(self, text: str, gap: bool) -> None:
        super().__init__(gap=gap)
        self.text = text

    def content(self, expanded: bool) -> RenderableType:
        return _Trimmed(Prose(self.text))


@dataclass
class _Trimmed:
    """Rich puts blank lines around lists and tables, which would add to an entry's own gap."""

    body: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = console.render_lines(self.body, options, pad=False)
        filled = [number for number, row in enumerate(rows) if any(each.text.strip() for each in row)]
        for row in rows[filled[0] : filled[-1] + 1] if filled else []:
            yield from (*row, Segment.line())


class Reply:
    """Markdown, cut into entries. As it grows, only the last is laid out again."""

    def __init__(self) -> None:
        self._whole: list[Entry] = []
        self._start, self._fence, self._gap = 0, "", True
        self._last = _Piece("", True)

    def entries(self, text: str) -> list[Entry]:
        """`text` begins with that of the call before."""
        while cut := self._cut(text):
            end, between_blocks = cut
            piece = self._fence + text[self._start : end]
            self._whole.append(_Piece(piece, self._gap))
            fence = open_fence(piece)
            self._start, self._fence, self._gap = end, f"{''.join(fence)}\n" if fence else "", between_blocks
        if self._last.text != (rest := self._fence + text[self._start :]):
            self._last = _Piece(rest, self._gap)
        return [*self._whole, self._last] if rest.strip() else list(self._whole)

    def _cut(self, text: str) -> tuple[int, bool] | None:
        start, limit = self._start, self._start + LONGEST_PIECE
        for found in _NEW_BLOCK.finditer(text, start + USUAL_PIECE, limit):
            if not open_fence(self._fence + text[start : found.end()]):
                return found.end(), True
        if len(text) <= limit:
            return None
        return text.rfind("\n", start, limit) + 1 or text.rfind(" ", start, limit) + 1 or limit, False
