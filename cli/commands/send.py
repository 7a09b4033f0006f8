from typing import Annotated

import typer

from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import tell
from vamp.protocol.errors import UsageError


def send(session: SessionId, text: Annotated[str, typer.Argument(metavar="TEXT", help="The message.")]) -> None:
    """Steer a running turn at its next step, or start a turn."""
    if not text.strip():
        raise UsageError("The message is empty. Say what vamp should do.")
    sent = (found := session_at(session)).send(text)
    tell("\n".join([*sent.notices, f"Sent. `vamp attach {found.id}` follows the session."]))
