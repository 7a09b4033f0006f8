import typer

from vamp.cli.arguments import Json
from vamp.cli.listings import approval_lines
from vamp.cli.output import say, say_json, tell
from vamp.cli.remote import all_sessions
from vamp.settings.home import Home

app = typer.Typer()


@app.command()
def approvals(json: Json = False) -> None:
    """List the pending approvals of all sessions."""
    rows = [row["approval"] for row in all_sessions(Home()) if row["approval"]]
    if json:
        say_json(rows)
    elif rows:
        say("\n\n".join("\n".join(approval_lines(row)) for row in rows))
        tell("\nAnswer with `vamp approve ID` or `vamp deny ID --reason TEXT`.")
    else:
        tell("Nothing waits for approval.")
