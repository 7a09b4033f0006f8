import typer

from vamp.cli.arguments import SessionId
from vamp.cli.output import say
from vamp.cli.remote import call_aloud
from vamp.cli.service import Service

app = typer.Typer()


@app.command()
def stop(session: SessionId) -> None:
    """End the running turn, with its commands, jobs and sub-agents."""
    if (stopped := call_aloud(Service(), "stop", session=session)) is not None:  # or it waits for its host
        say("Stopped." if stopped else "No turn was running.")
