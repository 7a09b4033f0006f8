"""Parameters that several commands take, for Typer."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from vamp.cli.completion import complete_approval, complete_session
from vamp.cli.flags import call_with_flags, session_flags
from vamp.cli.parameters import Argument, Option

SessionId = Annotated[
    str, typer.Argument(metavar="ID", help="A session's id, or the start of it.", autocompletion=complete_session)
]
ApprovalId = Annotated[
    str,
    typer.Argument(
        metavar="ID",
        help="The id of an approval, or of a session that waits for one.",
        autocompletion=complete_approval,
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def with_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command the options of `session_flags`, and passes it what they come to as `flags`."""
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "flags"]

    @wraps(command)
    def wrapper(**values: Any) -> Any:
        return call_with_flags(command, values)

    vars(wrapper)["__signature__"] = inspect.Signature([*own, *inspect.signature(session_flags).parameters.values()])
    wrapper.__annotations__ = session_flags.__annotations__ | command.__annotations__
    return for_typer(wrapper)


def for_typer(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a command that has parameters from `vamp.cli.flags`."""
    for name, annotation in command.__annotations__.items():
        match get_args(annotation):
            case (kind, Option(names=names, settings=settings) as declared):
                declare = typer.Argument if isinstance(declared, Argument) else typer.Option
                command.__annotations__[name] = Annotated[kind, declare(*names, **settings)]
    return command
