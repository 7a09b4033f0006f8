"""Scrolls a list of any length at the same cost, by laying out only the entries on screen."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

Place = tuple[int, int]  # an entry, and a line of it
LINES_IN_AN_ENTRY = 1 << 24  # Textual's selections count in rows, so a place is packed into one number
WHEEL_LINES = 3
LINES_IN_A_PIECE = 100


class Entry:
    """One thing in a pager. It is laid out when first seen, and again when its width or its content changes."""

    def __init__(self, content: RenderableType = "", *, gap: bool = True) -> None:
        self.gap = gap  # a blank line comes before it
        self.toggled = False  # by a click: it is folded while the others are open, or the reverse
        self._content = content
        self._laid_out: tuple[tuple[int, bool], list[Strip]] | None = None

    def content(self, expanded: bool) -> RenderableType:
        return self._content

    def changed(self) -> None:
        self._laid_out = None

    def lines(self, console: Console, width: int, expanded: bool) -> list[Strip]:
        key = width, expanded != self.toggled
        if not self._laid_out or self._laid_out[0] != key:
            options = console.options.update(width=width, height=None, overflow="fold", markup=False, highlight=False)
            rows = console.render_lines(self.content(key[1]), options, style=Style(), pad=False)
            self._laid_out = key, [Strip([])] * self.gap + [Strip(row) for row in rows]
        return self._laid_out[1]


def pieces(text: Text, *, gap: bool) -> list[Entry]:
    """A long text as several entries, so that only the part on screen is laid out."""
    breaks = [found.start() for found in re.finditer("\n", text.plain)][LINES_IN_A_PIECE::LINES_IN_A_PIECE]
    parts = list(text.divide([offset for at in breaks for offset in (at, at + 1)]))[::2]
    return [Entry(part, gap=gap and not number) for number, part in enumerate(parts)]


class Pager(Widget):
    class Moved(Message):
        pass

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.entries: Sequence[Entry] = []
        self.top: Place | None = None  # None: it follows the end
        self.locked = False  # it stays put even at the end
        self.expanded = False
        self._window: list[Place] = []

    def show(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.refresh()

    def move(self, lines: int) -> None:
        top, last = self._top(), self._last_top()
        walk = self._forward(top) if lines > 0 else self._backward(top)
        top = [top, *islice(walk, abs(lines) + (lines > 0))][-1]
        self.go(None if top >= last and not self.locked else min(top, last))

    def page(self, pages: int) -> None:
        self.move(pages * max(self.size.height - 2, 1))

    def go(self, top: Place | None) -> None:
        self.top = self._last_top() if top is None and self.locked else top
        self.refresh()
        self.post_message(self.Moved())

    def set_lock(self, locked: bool) -> None:
        self.locked = locked
        self.go(self._top() if locked else None)

    def unfold(self, expanded: bool) -> None:
        self.expanded = expanded
        for entry in self.entries:
            entry.toggled = False
        self.refresh()

    def height_of(self, entry: Entry) -> int:
        return len(entry.lines(self.app.console, max(self.size.width, 1), self.expanded))

    def _lines(self, index: int) -> list[Strip]:
        return self.entries[index].lines(self.app.console, max(self.size.width, 1), self.expanded)

    def _forward(self, start: Place) -> Iterator[Place]:
        for index in range(start[0], len(self.entries)):
            yield from ((index, line) for line in range(start[1] if index == start[0] else 0, len(self._lines(index))))

    def _backward(self, end: Place) -> Iterator[Place]:
        for index in range(min(end[0], len(self.entries) - 1), -1, -1):
            yield from (
                (index, line) for line in reversed(range(end[1] if index == end[0] else len(self._lines(index))))
            )

    def _last_top(self) -> Place:
        return [(0, 0), *islice(self._backward((len(self.entries), 0)), self.size.height)][-1]

    def _top(self) -> Place:
        if self.top is None or self.top[0] >= len(self.entries):
            return self._last_top()
        return self.top[0], max(min(self.top[1], len(self._lines(self.top[0])) - 1), 0)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._window = list(islice(self._forward(self._top()), self.size.height))
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if y >= len(self._window):
            return Strip.blank(self.size.width, Style())
        index, line = self._window[y]
        strip, row = self._lines(index)[line], index * LINES_IN_AN_ENTRY + line
        if self.text_selection and (span := self.text_selection.get_span(row)):
            strip = _reversed(strip, *span)
        return strip.adjust_cell_length(self.size.width, Style()).apply_offsets(0, row)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        if not self._window:
            return None
        first = divmod(selection.start.y, LINES_IN_AN_ENTRY) if selection.start else self._window[0]
        last = divmod(selection.end.y, LINES_IN_AN_ENTRY) if selection.end else self._window[-1]
        texts = []
        for index, line in self._forward(first):
            if (index, line) > last:
                break
            start, end = selection.get_span(index * LINES_IN_AN_ENTRY + line) or (0, 0)
            texts.append(self._lines(index)[line].text[start : None if end < 0 else end].rstrip())
        return "\n".join(texts), "\n"

    def on_mouse_scroll_up(self) -> None:
        self.move(-WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.move(WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._window) and not self.text_selection:
            self.entries[self._window[event.y][0]].toggled ^= True
            self.refresh()


def _reversed(strip: Strip, start: int, end: int) -> Strip:
    """`start` and `end` count characters, and a strip counts cells."""
    left, right = (Segment(strip.text[: None if at < 0 else at]).cell_length for at in (start, end))
    marked = strip.crop(left, right).apply_style(Style(reverse=True))
    return Strip.join([strip.crop(0, left), marked, strip.crop(right)])
