from vamp.cli.arguments import SessionId
from vamp.cli.commands import connect, session_at
from vamp.cli.output import say
from vamp.cli.plain.undoing import Keep, Yes, take_back
from vamp.protocol.errors import UsageError


def undo(session: SessionId, keep: Keep = None, yes: Yes = False) -> None:
    """Take back the last turn: its changes to files, and its messages. A race's id takes back what it applied."""
    say(f"Undid a turn. {take_back(session_at(_winner(session) or session), None, keep or [], yes=yes)}".strip())


def _winner(prefix: str) -> str | None:
    stored = connect().stored
    try:
        stored.find(prefix)
    except UsageError:
        races = [race for race in stored.batches() if race.applied and prefix and race.id.startswith(prefix)]
        if len(races) == 1:
            return races[0].attempts[(races[0].applied or 0) - 1].session
    return None
