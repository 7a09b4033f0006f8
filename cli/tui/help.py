"""What the interface says of itself."""

import os

from rich.console import RenderableType
from rich.text import Text

from vamp import __version__
from vamp.cli.render.text import line

KEYS: dict[str, object] = {
    "Enter, Ctrl+J": "Send. During a turn, the message steers its next step.",
    "Alt+Enter": "Add a line. So do Shift+Enter, and Enter after a backslash.",
    "Up, Down": "Go through earlier prompts.",
    "Tab": "Complete, or unfold tool calls and reasoning. A click unfolds one.",
    "Shift+Tab": "Switch between normal and plan mode.",
    "Esc": "Stop the turn.",
    "Ctrl+C": "Stop the turn, clear the draft, or quit.",
    "Ctrl+D": "Show the pending or latest diff.",
    "Ctrl+S": "Switch session.",
    "Ctrl+F": "Lock scrolling, so that arrows scroll. Page Up and Down always do.",
    "Drag": "Select and copy.",
}


def opening(cwd: str) -> Text:
    user = os.path.expanduser("~")
    folder = "~" + cwd.removeprefix(user) if f"{cwd}/".startswith(f"{user}/") else cwd
    return Text.assemble(
        ("vamp", "bold magenta"),
        (f" {__version__}  ", "dim"),
        line(folder),
        ("\n/ commands · @ files · ! shell · Shift+Tab plan mode · Ctrl+S sessions", "dim"),
    )


def keys() -> RenderableType:
    from vamp.cli.slash.settings import pairs

    return pairs(KEYS)
