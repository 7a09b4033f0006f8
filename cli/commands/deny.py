from typing import Annotated

import typer

from vamp.cli.arguments import ApprovalId
from vamp.cli.commands import connect
from vamp.cli.output import say
from vamp.protocol import requests as r


def deny(
    approval: ApprovalId,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="What the model is told.")] = None,
) -> None:
    """Refuse a pending tool call or plan. The turn goes on."""
    answered = connect().call(r.Answer(approval=approval, approved=False, reason=reason))
    say(f"Denied: {answered['summary']}")
