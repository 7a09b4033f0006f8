import sys

from vamp.cli.arguments import SessionId
from vamp.cli.commands import session_at
from vamp.cli.output import tell


def diff(session: SessionId) -> None:
    """Show all that a session has changed, as a unified diff."""
    if not (patch := session_at(session).diff()):
        tell("This session has changed no file.")
    elif sys.stdout.isatty():
        from vamp.cli.render import tools
        from vamp.cli.render.console import new_console

        new_console(sys.stdout).print(tools.diff(patch), soft_wrap=True)
    else:
        sys.stdout.write(patch)  # byte for byte, so that it applies
