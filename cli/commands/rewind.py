from typing import Annotated

import typer

from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import say
from vamp.cli.plain.undoing import Keep, Yes, take_back


def rewind(
    session: SessionId,
    to: Annotated[int, typer.Option(metavar="N", help="The user message to go back before, from 1.")],
    keep: Keep = None,
    yes: Yes = False,
) -> None:
    """Take files and conversation back to before a user message. `vamp redo` returns."""
    say(f"Went back to before message {to}. {take_back(session_at(session), to, keep or [], yes=yes)}".strip())
