from typing import Annotated

import typer

from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import say


def compact(
    session: SessionId,
    keep: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Turns that stay word for word. Default: compaction.keep, 4.")
    ] = None,
    focus: Annotated[str, typer.Option(metavar="TEXT", help="What the summary must keep.", show_default=False)] = "",
) -> None:
    """Summarize all but the last turns, to make room in the context."""
    done = session_at(session).compact(keep, focus)
    from vamp.cli.render.transcript import compaction_text

    say(compaction_text(done))
