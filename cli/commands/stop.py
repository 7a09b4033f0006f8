import typer

from vamp.cli.arguments import SessionId
from vamp.cli.output import say
from vamp.cli.service import Service

app = typer.Typer()


@app.command()
def stop(session: SessionId) -> None:
    """End the running turn, with its commands, jobs and sub-agents."""
    say("Stopped." if Service().call("stop", session=session) else "No turn was running.")
