"""The commands that users and projects write as markdown files."""

from vamp.cli.chat import Chat
from vamp.cli.slash.registry import Command


def custom_commands(chat: Chat) -> dict[str, Command]:
    return {}
