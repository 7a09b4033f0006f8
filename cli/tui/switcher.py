"""The session switcher."""

import threading
from functools import partial

from rich.text import Text

from vamp.cli.render.listings import session_lines
from vamp.cli.tui.layout import Layout
from vamp.cli.tui.link import Link
from vamp.client import Session

POLL_SECONDS = 1.0
_STYLES = {"waiting": "bold yellow", "running": "green", "sleeping": "blue", "failed": "red", "idle": "dim"}
_FIRST = {"waiting": 0, "running": 1, "sleeping": 1}


def choose_session(app: Layout, link: Link) -> None:
    """Runs on a thread, and keeps the list current for as long as it is open."""
    closed, session = threading.Event(), link.session

    def chosen(id: str | None) -> None:
        closed.set()
        if id and id != session.id:
            link.enter(f"/resume {id}", echo=False)

    def replace(rows: dict[str, Text]) -> None:
        if not closed.is_set():
            app.picker.replace(rows)

    app.post(partial(app.picker.open, "Go to which session?", session_rows(session), chosen))
    while not closed.wait(POLL_SECONDS):
        app.post(partial(replace, session_rows(session)))


def session_rows(session: Session) -> dict[str, Text]:
    """By id. Those that wait for a person come first, then those at work, then the newest."""
    rows = sorted(session.service.stored.sessions(), key=lambda row: _FIRST.get(row["status"], 2))
    choices = {}
    for row, words in zip(rows, session_lines(rows, short=True), strict=True):
        id, rest = words.split("  ", 1)
        text = Text.assemble("* " if row["id"] == session.id else "  ", rest, (f"  {id}", "dim"))
        text.stylize(_STYLES.get(row["status"], ""), 2, 2 + len(row["status"]))
        choices[row["id"]] = text
    return choices
