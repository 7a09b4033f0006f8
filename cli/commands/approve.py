from typing import Annotated

import typer

from vamp.cli.arguments import ApprovalId
from vamp.cli.commands import connect
from vamp.cli.output import say
from vamp.protocol import requests as r


def approve(
    approval: ApprovalId,
    always: Annotated[bool, typer.Option("--always", help="Also save a narrow rule that allows the like.")] = False,
) -> None:
    """Allow a pending tool call or plan."""
    answered = connect().call(r.Answer(approval=approval, approved=True, always=always))
    say(f"Approved: {answered['summary']}")
