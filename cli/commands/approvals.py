from vamp.cli.arguments import Json
from vamp.cli.commands import connect
from vamp.cli.output import say, say_json, tell
from vamp.cli.render.listings import approval_lines


def approvals(json: Json = False) -> None:
    """List the pending approvals of all sessions."""
    rows = connect().approvals()
    if json:
        say_json(rows)
    elif rows:
        say("\n\n".join("\n".join(approval_lines(row)) for row in rows))
        tell("\nAnswer with `vamp approve ID` or `vamp deny ID --reason TEXT`.")
    else:
        tell("Nothing waits for approval.")
