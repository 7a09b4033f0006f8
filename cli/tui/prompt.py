"""Where the user types."""

import time

from textual.binding import Binding
from textual.events import Key
from textual.widgets import TextArea

from vamp.cli.render.text import clean
from vamp.cli.tui.menu import typed

NEW_LINE = ("shift+enter", "alt+enter")
_ALIASES = {"ctrl+underscore": "ctrl+z", "ctrl+b": "left", "alt+left": "ctrl+left", "alt+right": "ctrl+right"}
_ACTIONS = {binding.key: binding.action for binding in Binding.make_bindings(TextArea.BINDINGS)}


class Prompt(TextArea):
    def __init__(self) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = self.match_cursor_bracket = False
        self.edited_at = 0.0
        self.past: list[str] = []  # newest first
        self._recalled, self._draft = -1, ""

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return "\n" * bool(row) + self.document[row][max(column - 1000, 0) : column]

    async def press(self, key: Key) -> None:
        """Acts at once. Through Textual's queues, a letter can overtake the Backspace before it."""
        if text := "\n" if key.key in NEW_LINE else typed(key):
            self.add(text)
        elif action := _ACTIONS.get(_ALIASES.get(key.key, key.key)):
            self.edited_at = time.monotonic()
            await self.run_action(action)

    def add(self, text: str, replacing: int = 0) -> None:
        """Writes at the cursor, over the selection or over the last `replacing` characters."""
        (row, column), end = sorted(self.selection)
        self.replace(clean(text), (row, column - replacing), end, maintain_selection_offset=False)
        self.edited_at = time.monotonic()

    def set(self, text: str) -> None:
        self.load_text(text)
        self.move_cursor(self.document.end)
        self.edited_at = time.monotonic()

    def take(self) -> str:
        """Empties the prompt. The up arrow brings the text back."""
        text, self._recalled = self.text, -1
        if text.strip():
            self.past = [text, *(each for each in self.past if each != text)]
        self.set("")
        return text

    def recall(self, step: int) -> bool:
        """Goes through the history (-1 is back), if the cursor can go no further that way."""
        at_edge = self.navigator.is_first_wrapped_line if step < 0 else self.navigator.is_last_wrapped_line
        if not (at_edge(self.cursor_location) and -1 <= self._recalled - step < len(self.past)):
            return False
        if self._recalled < 0:
            self._draft = self.text
        self._recalled -= step
        self.set(self._draft if self._recalled < 0 else self.past[self._recalled])
        return True
