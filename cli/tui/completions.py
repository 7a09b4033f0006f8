"""The menu for `/commands`, their arguments and `@paths`."""

from typing import TYPE_CHECKING

from rich.text import Text

from vamp.cli.tui.menu import Panel

if TYPE_CHECKING:
    from vamp.cli.slash.completion import Suggestion

MOST_ROWS = 8


class Completions(Panel):
    def __init__(self) -> None:
        super().__init__()
        self.wanted = ""  # the text before the cursor
        self._made_for = ""
        self._suggestions: list[Suggestion] = []
        self._index, self._moved = 0, False

    @property
    def chosen(self) -> Suggestion | None:
        """Suggestions come from a thread. Those for an earlier text stay on screen, but cannot be taken."""
        return self._suggestions[self._index] if self._suggestions and self._made_for == self.wanted else None

    @property
    def takes_enter(self) -> bool:
        """Unless one was chosen: not for a word that is whole, nor for an argument, which may be any text."""
        word = self.wanted.rpartition(" ")[2]
        begun = word.startswith("@") or word == self.wanted
        whole = any(self.wanted.endswith(each.text) for each in self._suggestions)
        return self._moved or (begun and not whole)

    def offer(self, made_for: str, suggestions: list[Suggestion]) -> None:
        if made_for == self.wanted:
            self._made_for, self._suggestions, self._index, self._moved = made_for, suggestions, 0, False

    def close(self) -> None:
        self.wanted, self._suggestions = "", []

    def step(self, by: int) -> None:
        self._index, self._moved = (self._index + by) % len(self._suggestions), True

    def redraw(self) -> None:
        width = max((len(each.text) for each in self._suggestions if each.help), default=0)
        choices = [Text.assemble(f"{each.text:{width}}  ", (each.help, "dim not bold")) for each in self._suggestions]
        self.draw(self.rows(choices, self._index, MOST_ROWS))
