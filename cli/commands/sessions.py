import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from vamp.cli.arguments import Json
from vamp.cli.arguments.flags import absolute
from vamp.cli.commands import connect
from vamp.cli.output import say, say_json, tell
from vamp.cli.render.listings import session_lines


def sessions(
    project: Annotated[Path | None, typer.Option(metavar="PATH", help="Only those in this folder or below.")] = None,
    json: Json = False,
    local: Annotated[
        bool, typer.Option("--local", help="Leave out a cluster's other hosts, and start nothing.")
    ] = False,
) -> None:
    """List sessions, newest first."""
    client = connect()
    rows = (client.stored if local else client).sessions(absolute(project) if project else None)
    if json:
        say_json(rows)
    elif not rows:
        tell(f"No sessions in {project}." if project else "No sessions yet. `vamp` starts one.")
    elif sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns, 80)
        say("\n".join(each[:width] for each in session_lines(rows, short=True)))
    else:
        say("\n".join(session_lines(rows, short=False)))
