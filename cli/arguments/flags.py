"""The flags that the commands which start sessions share."""

import inspect
import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Option

from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Backend, Effort, Flags, Tier


def session_flags(
    model: Annotated[
        str | None, Option("--model", "-m", metavar="NAME", help="A configured name, or provider/model.")
    ] = None,
    effort: Annotated[
        Effort | None, Option(metavar="LEVEL", help="How much the model reasons: low, medium, high, ...")
    ] = None,
    tier: Annotated[Tier | None, Option(help="flex: about half the price, and each step may queue.")] = None,
    config: Annotated[
        Path | None, Option(metavar="PATH", exists=True, dir_okay=False, help="A config.yaml in place of yours.")
    ] = None,
    plan: Annotated[bool, Option("--plan", help="Plan first: nothing changes until you approve the plan.")] = False,
    persona: Annotated[
        str | None, Option(metavar="NAME|PATH", help="A system prompt: a persona's name, or a file.")
    ] = None,
    sandbox: Annotated[Backend | None, Option(help="Where commands run.")] = None,
    add_dir: Annotated[
        list[Path] | None,
        Option(metavar="PATH", exists=True, file_okay=False, help="One more folder to work in. May be repeated."),
    ] = None,
    allow_home: Annotated[
        bool, Option("--allow-home", help="Start in your home folder or above it, where all your files can change.")
    ] = False,
    ask: Annotated[bool, Option("--ask", help="Ask before each edit and command.")] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Run tool calls unasked. Deny rules and the sandbox still hold.")
    ] = False,
    unattended: Annotated[bool, Option("--unattended", help="Never ask: what would ask is denied.")] = False,
    max_steps: Annotated[int | None, Option(metavar="N", min=1, help="Stop after this many model calls.")] = None,
    budget: Annotated[float | None, Option(metavar="USD", help="Stop when the session has cost this much.")] = None,
) -> Flags:
    policies = [name for name, given in {"ask": ask, "yes": yes, "unattended": unattended}.items() if given]
    if len(policies) > 1:
        raise UsageError(f"--{policies[0]} and --{policies[1]} contradict each other. Give one of them.")
    if budget is not None and not 0 < budget < math.inf:
        raise UsageError("--budget takes an amount of USD above zero, such as 2.50.")
    if persona and ("/" in persona or persona.lower().endswith((".md", ".txt"))):
        persona = absolute(persona)
    flags = {
        "model": model,
        "effort": effort,
        "tier": tier,
        "config": config and absolute(config),
        "mode": "plan" if plan else None,
        "persona": persona,
        "sandbox": sandbox,
        "add_dirs": [absolute(folder) for folder in add_dir] if add_dir else None,
        "allow_home": allow_home or None,
        # Always stated, so that a `--yes` of last week doesn't carry over to a resumed session.
        "policy": policies[0] if policies else "default",
        "max_steps": max_steps,
        "budget": budget,
    }
    return cast(Flags, {name: value for name, value in flags.items() if value is not None})


def absolute(path: str | Path) -> str:
    return str(Path(path).expanduser().resolve())


def with_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command the options of `session_flags`, and passes it what they come to as `flags`."""
    own, shared = inspect.signature(command).parameters, inspect.signature(session_flags).parameters

    @wraps(command)
    def wrapper(**values: Any) -> Any:
        flags = session_flags(**{name: values.pop(name) for name in shared})
        return command(flags=flags, **values)

    parameters = [each for name, each in {**own, **shared}.items() if name != "flags"]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper
