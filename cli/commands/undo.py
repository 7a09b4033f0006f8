from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import say


def undo(session: SessionId) -> None:
    """Take back the last turn: its changes to files, and its messages."""
    say(f"Undid a turn. {session_at(session).undo()}".strip())
