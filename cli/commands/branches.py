from typing import Annotated

import typer

from vamp.cli.arguments import Json, SessionId
from vamp.cli.listings import branch_lines
from vamp.cli.output import say, say_json, tell
from vamp.cli.service import Service
from vamp.protocol.errors import UsageError
from vamp.records.sessions import find_session, read_tree
from vamp.settings.home import Home

app = typer.Typer()


@app.command()
def branches(
    session: SessionId,
    json: Json = False,
    switch: Annotated[int | None, typer.Option(metavar="N", help="Make this branch current.")] = None,
    files: Annotated[bool, typer.Option("--files", help="With --switch: change the files to that branch's.")] = False,
) -> None:
    """List a session's branches, or switch to one. A star marks the current one."""
    session = find_session(home := Home(), session)
    if switch is not None:
        for notice in Service().call("switch", session=session, branch=switch, files=files)["notices"]:
            tell(notice)
        if not json:
            return say(f"Now on branch {switch}.")
    elif files:
        raise UsageError("--files goes with --switch N.")
    from vamp.protocol.views import branches_of

    rows = branches_of(read_tree(home, session))
    if json:
        say_json(rows)
    else:
        say("\n".join(branch_lines(rows).values()))
