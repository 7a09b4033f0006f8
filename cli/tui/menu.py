"""What the panels over the prompt share."""

from collections.abc import Sequence

from rich.console import Group
from rich.text import Text
from textual.events import Key
from textual.widgets import Static

from vamp.cli.render.text import clean

STEPS = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}
ENTER = ("enter", "ctrl+j")


class Panel(Static):
    """A few lines of text. With none, it takes no room."""

    ALLOW_SELECT = False
    _lines: Sequence[Text] = ()

    def on_mount(self) -> None:
        self.display = bool(self._lines)

    def draw(self, lines: Sequence[Text]) -> None:
        if [(each.plain, each.style, each.spans) for each in lines] != [
            (each.plain, each.style, each.spans) for each in self._lines
        ]:
            self.update(Group(*lines), layout=len(lines) != len(self._lines))
            self._lines, self.display = lines, bool(lines)

    @property
    def room(self) -> int:
        return max(self.app.size.width - self.styles.gutter.width, 1)

    def cut(self, text: Text) -> Text:
        text.truncate(self.room, overflow="ellipsis")
        return text

    def wrapped(self, text: Text, most: int = 4) -> list[Text]:
        return list(text.wrap(self.app.console, self.room))[:most]

    def rows(self, choices: Sequence[Text], chosen: int | None, most: int) -> list[Text]:
        """A menu: as many as fit, around the chosen one."""
        most = max(min(most, self.app.size.height // 2 - 2), 3)
        first = max(min((chosen or 0) - most // 2, len(choices) - most), 0)
        return [
            self.cut(Text.assemble("▸ ", choice, style="bold cyan") if index == chosen else Text("  ") + choice)
            for index, choice in enumerate(choices[first : first + most], first)
        ]


def typed(key: Key) -> str:
    """The text that a key stands for. Textual would leave out joiners and wide spaces."""
    character = key.character or ""
    is_text = character >= " " and clean(character) == character and not key.key.startswith(("alt+", "ctrl+"))
    return character if is_text else ""


def edited(text: str, key: Key) -> str:
    """A one-line field after a key."""
    shorter = {"backspace": text[:-1], "ctrl+u": "", "ctrl+w": text[: text.rstrip().rfind(" ") + 1]}
    return shorter.get(key.key, text + typed(key))


def field(label: str, text: str) -> Text:
    return Text.assemble((label, "bold"), text, (" ", "reverse"))
