import typer

from vamp.cli.arguments import SessionId
from vamp.cli.output import say
from vamp.cli.service import Service

app = typer.Typer()


@app.command()
def redo(session: SessionId) -> None:
    """Put back the turn that undo took."""
    say(f"Put a turn back. {Service().call('redo', session=session)}".strip())
