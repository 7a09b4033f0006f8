from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import say


def stop(session: SessionId) -> None:
    """End the running turn, with its commands, jobs and sub-agents."""
    if (stopped := session_at(session).stop()) is not None:  # or it waits for its host
        say("Stopped." if stopped else "No turn was running.")
