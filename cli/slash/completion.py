"""Completes `/commands`, their arguments, `@paths` and `@server:resources`."""

import re
from contextlib import suppress
from typing import NamedTuple

from vamp.cli.render.text import clean, line
from vamp.cli.slash.dispatch import commands
from vamp.cli.slash.offers import matching_resources
from vamp.cli.slash.paths import matching_paths
from vamp.cli.slash.registry import BUILT_IN
from vamp.client import Session
from vamp.protocol.errors import VampError

COMPLETABLE = re.compile(r"\A/(?P<name>[\w:.-]*)(?: +(?P<argument>\S*))?\Z|(?:\A|\s)@(?P<path>\S*)\Z")


class Suggestion(NamedTuple):
    text: str
    replaces: int  # how many characters before the cursor
    help: str = ""


def suggest(session: Session, before_cursor: str) -> list[Suggestion]:
    """It may ask the service, so call it off the thread that draws."""
    found = COMPLETABLE.search(before_cursor[-1000:])
    with suppress(VampError, OSError):
        return [each for each in _suggestions(session, found) if each.text == clean(each.text)] if found else []
    return []


def _suggestions(session: Session, found: re.Match[str]) -> list[Suggestion]:
    name, argument, path = found["name"], found["argument"], found["path"]
    if path is not None:
        paths = [Suggestion(_quoted(each), len(path)) for each in matching_paths(session.cwd, path)]
        resources = matching_resources(session, path)
        return paths + [Suggestion(_quoted(each["name"]), len(path), line(each["help"])) for each in resources]
    if argument is None:
        matches = [each for each in commands(session).values() if each.name.startswith(name)]
        return [Suggestion(f"/{each.name}", len(name) + 1, line(each.help)) for each in matches]
    choices = BUILT_IN[name].choices if name in BUILT_IN else None
    return [Suggestion(_quoted(each), len(argument)) for each in choices(session, argument)] if choices else []


def _quoted(text: str) -> str:
    return f'"{text}"' if " " in text else text
