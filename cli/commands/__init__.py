"""One file a command, found by its name. It has a function of that name or, for subcommands, a Typer `app`.

Each imports what is slow inside its functions.
"""

from vamp.cli.output import tell
from vamp.client import Client, Session


def connect() -> Client:
    return Client(on_notice=tell)


def session_at(id: str) -> Session:
    """For one request: the service finds the session."""
    return Session(connect(), id=id)
