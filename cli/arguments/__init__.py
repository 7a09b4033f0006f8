"""Parameters that several commands take."""

from typing import Annotated

import typer

from vamp.cli.arguments.completion import complete_approval, complete_session

SessionId = Annotated[
    str, typer.Argument(metavar="ID", help="A session's id, or the start of it.", autocompletion=complete_session)
]
ApprovalId = Annotated[
    str,
    typer.Argument(
        metavar="ID",
        help="The id of an approval, or of a session that waits for one.",
        autocompletion=complete_approval,
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
JsonEvents = Annotated[bool, typer.Option("--json", help="Print the session's events, one JSON object a line.")]
Plain = Annotated[bool, typer.Option("--plain", help="Print line by line, with no full-screen interface.")]
