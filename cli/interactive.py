"""Chooses the session that `vamp` opens, and the interface to open it in."""

import os
import sys

from vamp.cli.home_folder import with_consent
from vamp.cli.output import tell
from vamp.cli.render.listings import session_choices
from vamp.cli.render.text import line
from vamp.client import Client, Session
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Flags


def choose_session(client: Client, flags: Flags, id: str | None, *, pick: bool, previous: bool) -> Session:
    if previous:
        id = latest_session(client)
    elif pick and id is None:
        id = _pick_session(client)
    return client.new(**with_consent(flags, client.cwd)) if id is None else client.resume(id, move=True, **flags)


def latest_session(client: Client) -> str:
    """It says what it chose, since `-p` means "print" to other agents."""
    if not (row := next((row for row in client.stored.sessions() if row["cwd"] == client.cwd), None)):
        raise UsageError("This folder has no session for -p to resume. `vamp` starts one, as does `vamp run PROMPT`.")
    tell(f"Resumed this folder's latest session, {row['id']}: {line(row['preview'], 60)}")
    return row["id"]


def _pick_session(client: Client) -> str:
    if not (choices := session_choices(client.stored.sessions(), client.cwd)):
        raise UsageError("There is no session to resume. `vamp` starts one.")
    if not on_terminal():
        raise UsageError("With no terminal to pick on, --resume needs an id. `vamp --list` shows them.")
    from vamp.cli.plain.choosing import pick

    if (index := pick("Resume which session?", list(choices.values()))) is None:
        raise KeyboardInterrupt
    return list(choices)[index]


def on_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def interact(session: Session, prompt: str | None, *, plain: bool) -> int:
    """Gives the exit status."""
    if not on_terminal() or os.environ.get("TERM") == "dumb":
        from vamp.cli.plain.lines import run
    elif plain:
        from vamp.cli.plain.terminal import run
    else:
        from vamp.cli.tui.lifecycle import run
    return run(session, prompt)
