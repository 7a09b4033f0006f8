import sys

import typer

from vamp.cli.arguments import SessionId, for_typer
from vamp.cli.chat import Chat
from vamp.cli.flags import JsonEvents, Plain
from vamp.cli.output import tell
from vamp.cli.turn import follow_latest_turn

app = typer.Typer()


@app.command()
@for_typer
def attach(session: SessionId, json: JsonEvents = False, plain: Plain = False) -> None:
    """Follow a session. When piped, print its latest turn, wait for the end, and exit as `run` does."""
    chat = Chat.resume(session, move=False)
    if not json and sys.stdin.isatty() and sys.stdout.isatty():
        from vamp.cli.interactive import interact

        raise typer.Exit(interact(chat, None, plain=plain))
    for notice in chat.notices:
        tell(notice)
    raise typer.Exit(follow_latest_turn(chat, json=json))
