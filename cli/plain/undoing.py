"""What `vamp undo` and `vamp rewind` share."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from vamp.cli.output import tell
from vamp.cli.render.listings import unasked_files
from vamp.client import Session
from vamp.protocol.errors import VampError

Keep = Annotated[list[str] | None, typer.Option(metavar="PATH", help="Leave this file or folder as it is.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask about files that changed while a command ran.")]


def take_back(session: Session, to: int | None, keep: Sequence[str], *, yes: bool) -> str:
    """Whoever names what to keep has seen the list."""
    asks = not (yes or keep) and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    if asks and (files := session.preview_undo(to)):
        tell(unasked_files(files))
        if not typer.confirm("Take them back too?", err=True):
            raise VampError("Nothing was undone. To spare some of them, give --keep PATH for each.")
    return session.undo(to, keep=keep)
