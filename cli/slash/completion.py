"""Completes `/commands`, their arguments and `@paths`."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from vamp.cli.chat import Chat
from vamp.cli.render.text import clean, line
from vamp.cli.slash.dispatch import commands
from vamp.cli.slash.registry import BUILT_IN
from vamp.protocol.errors import VampError

MOST_PATHS = 200
COMPLETABLE = re.compile(r"\A/(?P<name>[\w:.-]*)(?: +(?P<argument>\S*))?\Z|(?:\A|\s)@(?P<path>\S*)\Z")


class Suggestion(NamedTuple):
    text: str
    replaces: int  # how many characters before the cursor
    help: str = ""


def suggest(chat: Chat, before_cursor: str) -> list[Suggestion]:
    """It may ask the service, so call it off the thread that draws."""
    found = COMPLETABLE.search(before_cursor[-1000:])
    with suppress(VampError, OSError):
        return [each for each in _suggestions(chat, found) if each.text == clean(each.text)] if found else []
    return []


def _suggestions(chat: Chat, found: re.Match[str]) -> list[Suggestion]:
    name, argument, path = found["name"], found["argument"], found["path"]
    if path is not None:
        return _paths(chat.cwd, path)
    if argument is None:
        matches = [each for each in commands(chat).values() if each.name.startswith(name)]
        return [Suggestion(f"/{each.name}", len(name) + 1, line(each.help)) for each in matches]
    if name == "image":
        return _paths(chat.cwd, argument)
    choices = BUILT_IN[name].choices if name in BUILT_IN else None
    return [Suggestion(each, len(argument)) for each in (choices(chat) if choices else []) if each.startswith(argument)]


def _paths(cwd: str, typed: str) -> list[Suggestion]:
    folder, start = os.path.split(typed)
    with os.scandir(os.path.join(cwd, os.path.expanduser(folder))) as entries:
        names = [
            entry.name + "/" * entry.is_dir()
            for entry in entries
            if entry.name.lower().startswith(start.lower()) and (start or not entry.name.startswith("."))
        ]
    return [Suggestion(name, len(start)) for name in sorted(names)[:MOST_PATHS]]
