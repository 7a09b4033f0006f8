"""A list to search and choose from."""

from collections.abc import Callable

from rich.text import Text
from textual.events import Key

from vamp.cli.tui.menu import ENTER, STEPS, Panel, edited, field

MOST_ROWS = 12
Choose = Callable[[str | None], object]


class Picker(Panel):
    """Choices have keys, so that the highlight stays on its choice when the list is replaced."""

    def __init__(self) -> None:
        super().__init__()
        self.asking: Choose | None = None
        self._title = self._query = ""
        self._choices: dict[str, Text] = {}
        self._matches: list[str] = []
        self._chosen: str | None = None

    def open(self, title: str, choices: dict[str, Text], choose: Choose) -> None:
        self.close()
        self.asking, self._title, self._query, self._chosen = choose, title, "", None
        self.replace(choices)

    def replace(self, choices: dict[str, Text]) -> None:
        self._choices, words = choices, self._query.casefold().split()
        self._matches = [key for key, text in choices.items() if all(word in text.plain.casefold() for word in words)]
        if self._chosen not in self._matches:
            self._chosen = next(iter(self._matches), None)

    def close(self, choice: str | None = None) -> None:
        choose, self.asking = self.asking, None
        if choose:
            choose(choice)

    def search(self, query: str) -> None:
        if query != self._query:
            self._query, self._chosen = query, None
            self.replace(self._choices)

    def paste(self, text: str) -> None:
        self.search(self._query + text)

    def press(self, key: Key) -> None:
        step = (STEPS | {"pageup": -MOST_ROWS, "pagedown": MOST_ROWS}).get(key.key)
        if key.key in ("escape", "ctrl+c"):
            self.close()
        elif self._chosen is not None and key.key in ENTER:
            self.close(self._chosen)
        elif self._chosen is not None and step:
            index, size = self._matches.index(self._chosen) + step, len(self._matches)
            self._chosen = self._matches[index % size if abs(step) == 1 else max(min(index, size - 1), 0)]
        else:
            self.search(edited(self._query, key))

    def redraw(self) -> None:
        if not self.asking:
            return self.draw([])
        index = None if self._chosen is None else self._matches.index(self._chosen)
        rows = self.rows([self._choices[key] for key in self._matches], index, MOST_ROWS)
        place = "Nothing matches" if index is None else f"{index + 1} of {len(self._matches):,}"
        hint = Text(f"{place} · type to search · Enter chooses · Esc backs out", "dim")
        return self.draw([*self.wrapped(field(f"{self._title} ", self._query)), *rows, self.cut(hint)])
