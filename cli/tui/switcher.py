"""The session switcher."""

import threading
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from vamp.cli.chat import Chat
from vamp.cli.listings import own_sessions, session_lines

if TYPE_CHECKING:
    from vamp.cli.tui.app import VampApp

POLL_SECONDS = 1.0
_STYLES = {"waiting": "bold yellow", "running": "green", "sleeping": "blue", "failed": "red", "idle": "dim"}
_FIRST = {"waiting": 0, "running": 1, "sleeping": 1}


def choose_session(app: VampApp) -> None:
    """Runs on a thread, and keeps the list current for as long as it is open."""
    closed, chat = threading.Event(), app.link.chat

    def chosen(session: str | None) -> None:
        closed.set()
        if session and session != chat.session:
            app.link.enter(f"/resume {session}", echo=False)

    def replace(rows: dict[str, Text]) -> None:
        if not closed.is_set():
            app.picker.replace(rows)

    app.post(partial(app.picker.open, "Go to which session?", session_rows(chat), chosen))
    while not closed.wait(POLL_SECONDS):
        app.post(partial(replace, session_rows(chat)))


def session_rows(chat: Chat) -> dict[str, Text]:
    """By id. Those that wait for a person come first, then those at work, then the newest."""
    rows = sorted(own_sessions(chat.service.home), key=lambda row: _FIRST.get(row["status"], 2))
    choices = {}
    for row, words in zip(rows, session_lines(rows, short=True), strict=True):
        id, rest = words.split("  ", 1)
        text = Text.assemble("* " if row["id"] == chat.session else "  ", rest, (f"  {id}", "dim"))
        text.stylize(_STYLES.get(row["status"], ""), 2, 2 + len(row["status"]))
        choices[row["id"]] = text
    return choices
