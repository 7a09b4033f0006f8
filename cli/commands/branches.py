from typing import Annotated

import typer

from vamp.cli.arguments import Json, SessionId
from vamp.cli.commands import connect, session_at
from vamp.cli.output import say, say_json, tell
from vamp.cli.render.listings import branch_lines
from vamp.protocol.errors import UsageError


def branches(
    session: SessionId,
    json: Json = False,
    switch: Annotated[int | None, typer.Option(metavar="N", help="Make this branch current.")] = None,
    files: Annotated[bool, typer.Option("--files", help="With --switch: change the files to that branch's.")] = False,
) -> None:
    """List a session's branches, or switch to one. A star marks the current one."""
    session = (stored := connect().stored).find(session)
    if switch is not None:
        for notice in session_at(session).switch(switch, files=files):
            tell(notice)
        if not json:
            return say(f"Now on branch {stored.tree(session).current}.")
    elif files:
        raise UsageError("--files goes with --switch N.")
    from vamp.protocol.views import branches_of

    rows = branches_of(stored.tree(session))
    if json:
        say_json(rows)
    else:
        say("\n".join(branch_lines(rows).values()))
