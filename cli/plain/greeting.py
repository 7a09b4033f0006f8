"""Wording that the prompt and the pipe share."""

import re
from collections.abc import Sequence

from rich.text import Text

from vamp import __version__
from vamp.cli.render.text import clean, line
from vamp.client import Session

_OWN_NUMBER = re.compile(r"[* ] [│├└─ ]*(\d+)  ")


def greeting(session: Session) -> Text:
    """Raises if the configuration is wrong, before the user has typed anything."""
    described = session.describe()
    facts = [described.model, f"sandbox: {described.sandbox}", described.options.cwd]
    if described.options.policy != "default":
        facts.insert(2, f"--{described.options.policy}")
    text = Text.assemble((f"vamp {__version__}", "bold"), *(f" · {line(fact)}" for fact in facts))
    text.append("\n/help lists commands · Alt+Enter adds a line · Ctrl+D leaves", "dim")
    for notice in dict.fromkeys([*session.notices, *described.notices]):
        text.append(f"\n{clean(notice)}", "yellow")
    return text


def farewell(session: Session, *, running: bool) -> Text:
    if running:
        return Text(f"The turn goes on. Follow it with: vamp attach {session.id}", "dim")
    return Text(f"Resume with: vamp -r {session.id}", "dim") if session.started else Text(end="")


def numbered(choices: Sequence[str]) -> tuple[Text, dict[str, int]]:
    """The list to show, and the index for each number. Branches bring numbers of their own."""
    own = [found[1] for choice in choices if (found := _OWN_NUMBER.match(choice))]
    if len(own) == len(choices):
        return Text("\n".join(choices)), {number: index for index, number in enumerate(own)}
    lines = [f"{number:3}  {choice}" for number, choice in enumerate(choices, 1)]
    return Text("\n".join(lines)), {str(index + 1): index for index in range(len(choices))}
