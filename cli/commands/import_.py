import sys
from pathlib import Path
from typing import Annotated

import typer

from vamp.cli.arguments.flags import absolute
from vamp.cli.commands import connect
from vamp.cli.output import say, tell
from vamp.protocol.errors import UsageError


def import_(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", dir_okay=False, help="From `vamp export --format jsonl`. Default: stdin."),
    ] = None,
    cwd: Annotated[
        Path, typer.Option(metavar="PATH", exists=True, file_okay=False, help="The folder that it goes on in.")
    ] = Path(),
    copy: Annotated[bool, typer.Option("--copy", help="Give it a new id. On a cluster it always gets one.")] = False,
) -> None:
    """Take in a session from another machine, and print its id."""
    if (piped := file in (None, Path("-"))) and sys.stdin.isatty():
        raise UsageError("Name the file that `vamp export ID --format jsonl` wrote, or pipe it in.")
    with open(sys.stdin.fileno() if piped else str(file), "rb") as source:
        session, notices = connect().stored.take_in(
            source, "The input" if piped else str(file), absolute(cwd), copy=copy
        )
    say(session)
    tell("\n".join([*notices, f"It goes on in {absolute(cwd)}. Resume with: vamp -r {session}"]))
