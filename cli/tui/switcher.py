"""The rows of the session switcher."""

from rich.text import Text

from vamp.cli.chat import Chat
from vamp.cli.listings import own_sessions, session_lines

_STYLES = {"waiting": "bold yellow", "running": "green", "sleeping": "blue", "failed": "red", "idle": "dim"}
_FIRST = {"waiting": 0, "running": 1, "sleeping": 1}


def session_rows(chat: Chat) -> dict[str, Text]:
    """By id. Those that wait for a person come first, then those at work, then the newest."""
    rows = sorted(own_sessions(chat.service.home), key=lambda row: _FIRST.get(row["status"], 2))
    choices = {}
    for row, words in zip(rows, session_lines(rows, short=True), strict=True):
        id, rest = words.split("  ", 1)
        text = Text.assemble(rest, ("  (this one)" * (row["id"] == chat.session), "cyan"), (f"  {id}", "dim"))
        text.stylize(_STYLES.get(row["status"], ""), 0, len(row["status"]))
        choices[row["id"]] = text
    return choices
