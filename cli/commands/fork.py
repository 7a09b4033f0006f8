from typing import Annotated

import typer

from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import say, tell
from vamp.cli.render.text import line


def fork(
    session: SessionId,
    at: Annotated[int, typer.Option(metavar="N", help="The user message to branch off before, from 1.")],
    files: Annotated[bool, typer.Option("--files", help="Put the files back as they were then, too.")] = False,
    worktree: Annotated[
        bool, typer.Option("--worktree", help="Make it a session of its own, in a git worktree. Prints its id.")
    ] = False,
) -> None:
    """Branch off before a user message, and make that branch current."""
    forked = session_at(session).fork(at, files=files, worktree=worktree)
    if worktree:
        say(forked.session)
        tell(f"Its worktree: {forked.cwd}")
    else:
        say(f"Now on branch {forked.branch}, before: {line(forked.text)}")
    if forked.report:
        tell(forked.report)
    tell(f"Go on with: vamp -r {forked.session}")
