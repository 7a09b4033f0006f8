from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import say


def redo(session: SessionId) -> None:
    """Put back the turn that undo took."""
    say(f"Put a turn back. {session_at(session).redo()}".strip())
