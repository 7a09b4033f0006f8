"""The commands that users and projects write as markdown files."""

from pathlib import Path

from vamp.cli.chat import Chat, Sent
from vamp.cli.slash.registry import Command, View
from vamp.settings import extensions


def custom_commands(chat: Chat) -> dict[str, Command]:
    found = extensions.custom_commands(chat.service.home, Path(chat.cwd))
    return {name: _as_command(name, each) for name, each in found.items()}


def _as_command(name: str, custom: extensions.CustomCommand) -> Command:
    def run(chat: Chat, view: View, argument: str) -> Sent:
        return chat.send(custom.expand(argument))

    return Command(name, custom.description, run)
