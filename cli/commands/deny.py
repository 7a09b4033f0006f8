from typing import Annotated

import typer

from vamp.cli.arguments import ApprovalId
from vamp.cli.output import say
from vamp.cli.remote import call_aloud
from vamp.cli.service import Service

app = typer.Typer()


@app.command()
def deny(
    approval: ApprovalId,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="What the model is told.")] = None,
) -> None:
    """Refuse a pending tool call or plan. The turn goes on."""
    answered = call_aloud(Service(), "answer", approval=approval, approved=False, reason=reason)
    say(f"Denied: {answered['summary']}")
