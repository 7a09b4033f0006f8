"""Chooses the session that `vamp` opens, and the interface to open it in."""

import os
import sys
from importlib import import_module
from typing import Any

from vamp.cli.chat import Chat
from vamp.cli.listings import own_sessions, session_lines
from vamp.protocol.errors import UsageError

MOST_CHOICES = 20


def choose_chat(flags: dict[str, Any], session: str | None, *, pick: bool, previous: bool) -> Chat:
    chat = Chat(flags)
    if previous:
        here = [row["id"] for row in own_sessions(chat.service.home) if row["cwd"] == chat.cwd]
        if not here:
            raise UsageError("This folder has no session yet. `vamp` starts one, and `vamp --list` shows the others.")
        session = here[0]
    elif pick and session is None:
        session = _pick_session(chat)
    return chat if session is None else Chat.resume(session, flags)


def session_choices(chat: Chat) -> dict[str, str]:
    """The newest sessions by id, this folder's first."""
    rows = sorted(own_sessions(chat.service.home), key=lambda row: row["cwd"] != chat.cwd)[:MOST_CHOICES]
    return dict(zip([row["id"] for row in rows], session_lines(rows, short=True), strict=True))


def _pick_session(chat: Chat) -> str:
    if not (choices := session_choices(chat)):
        raise UsageError("There is no session to resume. `vamp` starts one.")
    if not on_terminal():
        raise UsageError("With no terminal to pick on, --resume needs an id. `vamp --list` shows them.")
    from vamp.cli.plain.choosing import pick

    if (index := pick("Resume which session?", list(choices.values()))) is None:
        raise KeyboardInterrupt
    return list(choices)[index]


def on_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def interact(chat: Chat, prompt: str | None, *, plain: bool) -> int:
    """Gives the exit status."""
    if not on_terminal() or os.environ.get("TERM") == "dumb":
        interface = "vamp.cli.plain.lines"
    elif plain:
        interface = "vamp.cli.plain.terminal"
    else:
        interface = "vamp.cli.tui.app"
    return int(import_module(interface).run(chat, prompt) or 0)
