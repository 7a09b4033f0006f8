import sys

import typer

from vamp.cli.arguments import JsonEvents, Plain, SessionId
from vamp.cli.commands import connect
from vamp.cli.output import tell
from vamp.cli.plain.turn import follow_latest_turn


def attach(id: SessionId, json: JsonEvents = False, plain: Plain = False) -> None:
    """Follow a session. When piped, print its latest turn, wait for the end, and exit as `run` does."""
    session = connect().resume(id)
    if not json and sys.stdin.isatty() and sys.stdout.isatty():
        from vamp.cli.interactive import interact

        raise typer.Exit(interact(session, None, plain=plain))
    for notice in session.notices:
        tell(notice)
    raise typer.Exit(follow_latest_turn(session, json=json))
