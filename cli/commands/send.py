from typing import Annotated

import typer

from vamp.cli.arguments import SessionId
from vamp.cli.output import tell
from vamp.cli.remote import call_aloud
from vamp.cli.service import Service
from vamp.protocol.errors import UsageError

app = typer.Typer()


@app.command()
def send(session: SessionId, text: Annotated[str, typer.Argument(metavar="TEXT", help="The message.")]) -> None:
    """Steer a running turn at its next step, or start a turn."""
    if not text.strip():
        raise UsageError("The message is empty. Say what vamp should do.")
    accepted = call_aloud(Service(), "send", session=session, text=text)
    tell("\n".join([*accepted["notices"], f"Sent. `vamp attach {accepted['session']}` follows the session."]))
