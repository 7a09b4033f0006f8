"""The commands that users and projects write as markdown files."""

from pathlib import Path

from vamp.cli.slash.registry import BUILT_IN, Command, View
from vamp.client import Session
from vamp.client.session import Sent
from vamp.settings import extensions


def custom_commands(session: Session) -> dict[str, Command]:
    found = extensions.custom_commands(session.service.home, Path(session.cwd))
    return {name: _as_command(name, each) for name, each in found.items()}


def expand(session: Session, name: str, argument: str) -> str | None:
    """The message that a command sends. None for a built-in one."""
    if name in BUILT_IN:
        return None
    custom = extensions.custom_commands(session.service.home, Path(session.cwd)).get(name)
    return custom.expand(argument) if custom else f"/{name} {argument}"  # the service expands a server's prompt


def _as_command(name: str, custom: extensions.CustomCommand) -> Command:
    def run(session: Session, view: View, argument: str) -> Sent:
        return session.send(custom.expand(argument))

    return Command(name, custom.description, run)
