import sys
from typing import Annotated

import typer

from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import say


def delete(
    session: SessionId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first. Only a terminal is ever asked.")] = False,
) -> None:
    """Remove a session from every store. Files in the workspace stay."""
    session = session_at(session).resolve()
    if not yes and sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        typer.confirm(f"Delete session {session} for good?", abort=True)
    say(f"Deleted {session_at(session).delete()}.")
