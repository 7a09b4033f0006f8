import typer

from vamp.cli.arguments import Json
from vamp.cli.listings import approval_lines
from vamp.cli.output import say, say_json, tell
from vamp.store.home import Home
from vamp.store.sessions import list_approvals

app = typer.Typer()


@app.command()
def approvals(json: Json = False) -> None:
    """List the pending approvals of all sessions."""
    rows = list_approvals(Home())
    if json:
        say_json(rows)
    elif rows:
        say("\n\n".join("\n".join(approval_lines(row)) for row in rows))
        tell("\nAnswer with `vamp approve ID` or `vamp deny ID --reason TEXT`.")
    else:
        tell("Nothing waits for approval.")
