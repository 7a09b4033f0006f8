import typer

from vamp.cli.arguments import SessionId
from vamp.cli.output import say
from vamp.cli.service import Service

app = typer.Typer()


@app.command()
def undo(session: SessionId) -> None:
    """Take back the last turn: its changes to files, and its messages."""
    say(f"Undid a turn. {Service().call('undo', session=session)}".strip())
