"""What a slash command is, and what it may ask of an interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from rich.console import RenderableType

from vamp.client import Session
from vamp.client.session import Sent


class View(Protocol):
    """Commands block, so these are called from a thread other than the one that draws."""

    def print(self, content: RenderableType) -> None:
        """Never a bare string, which Rich might read as markup."""

    def pick(self, title: str, choices: Sequence[str]) -> int | None:
        """The index of the choice, or None if the user backs out. Both arguments are clean, plain text."""

    def confirm(self, question: str, *, unasked: bool = False) -> bool:
        """No is the default. `unasked` is the answer where there is nobody to ask."""

    def set_draft(self, text: str) -> None: ...

    def switch(self, session: Session) -> None:
        """Shows `session` from now on. It may be the same one, whose current branch is now another."""

    def exit(self) -> None: ...


Action = Callable[[Session, View, str], Sent | None]
Choices = Callable[[Session, str], Sequence[str]]  # what an argument that starts so may become


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    run: Action
    usage: str = ""
    choices: Choices | None = None


BUILT_IN: dict[str, Command] = {}


def one_of(*words: str) -> Choices:
    return lambda _, typed: [word for word in words if word.startswith(typed)]


def command(name: str, usage: str = "", choices: Choices | None = None) -> Callable[[Action], Action]:
    """Registers a function. Its docstring is the help."""

    def register(action: Action) -> Action:
        BUILT_IN[name] = Command(name, action.__doc__ or "", action, usage, choices)
        return action

    return register
