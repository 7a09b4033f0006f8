"""The flags that `vamp` and `vamp run` share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from vamp.cli.parameters import Option
from vamp.protocol.errors import UsageError

Plain = Annotated[bool, Option("--plain", help="Print line by line, with no full-screen interface.")]
JsonEvents = Annotated[bool, Option("--json", help="Print the session's events, one JSON object a line.")]


def session_flags(
    model: Annotated[
        str | None, Option("--model", "-m", metavar="NAME", help="A configured name, or provider/model.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="PATH", exists=True, dir_okay=False, help="A config.yaml in place of yours.")
    ] = None,
    plan: Annotated[bool, Option("--plan", help="Plan first: nothing changes until you approve the plan.")] = False,
    persona: Annotated[
        str | None, Option(metavar="NAME|PATH", help="A system prompt: a persona's name, or a file.")
    ] = None,
    sandbox: Annotated[Literal["auto", "docker", "os", "none"] | None, Option(help="Where commands run.")] = None,
    add_dir: Annotated[
        list[Path] | None,
        Option(metavar="PATH", exists=True, file_okay=False, help="One more folder to work in. May be repeated."),
    ] = None,
    ask: Annotated[bool, Option("--ask", help="Ask before each edit and command.")] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Run tool calls unasked. Deny rules and the sandbox still hold.")
    ] = False,
    unattended: Annotated[bool, Option("--unattended", help="Never ask: what would ask is denied.")] = False,
    max_steps: Annotated[int | None, Option(metavar="N", min=1, help="Stop after this many model calls.")] = None,
    budget: Annotated[float | None, Option(metavar="USD", help="Stop when the session has cost this much.")] = None,
) -> dict[str, Any]:
    """A `vamp.protocol.options.Flags`, as plain values."""
    policies = [name for name, given in {"ask": ask, "yes": yes, "unattended": unattended}.items() if given]
    if len(policies) > 1:
        raise UsageError(f"--{policies[0]} and --{policies[1]} contradict each other. Give one of them.")
    if budget is not None and not 0 < budget < math.inf:
        raise UsageError("--budget takes an amount of USD above zero, such as 2.50.")
    if persona and ("/" in persona or persona.lower().endswith((".md", ".txt"))):
        persona = absolute(persona)
    flags = {
        "model": model,
        "config": config and absolute(config),
        "mode": "plan" if plan else None,
        "persona": persona,
        "sandbox": sandbox,
        "add_dirs": [absolute(folder) for folder in add_dir] if add_dir else None,
        # Always stated, so that a `--yes` of last week doesn't carry over to a resumed session.
        "policy": policies[0] if policies else "default",
        "max_steps": max_steps,
        "budget": budget,
    }
    return {name: value for name, value in flags.items() if value is not None}


def absolute(path: str | Path) -> str:
    return str(Path(path).expanduser().resolve())


def call_with_flags[T](command: Callable[..., T], values: dict[str, Any]) -> T:
    """Passes the values that are for `session_flags` as `flags`, and the others as they are."""
    shared = {name: values.pop(name) for name in values.keys() & session_flags.__annotations__}
    return command(flags=session_flags(**shared), **values)
