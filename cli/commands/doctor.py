import shutil
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from vamp import __version__
from vamp.cli.commands import connect
from vamp.cli.output import say, tell
from vamp.client import Client
from vamp.protocol import requests as r
from vamp.protocol.errors import Exit, VampError
from vamp.protocol.flags import Flags
from vamp.protocol.probe import Probe
from vamp.settings.programs.install import find_program

LEAST_FREE_BYTES = 500_000_000


def doctor(
    model: Annotated[
        str | None,
        typer.Option(
            "--model", "-m", metavar="NAME", help="Also try its tools, reasoning, images and cache. Costs a few cents."
        ),
    ] = None,
) -> None:
    """Check the set-up, and say how to mend what is wrong."""
    service = connect()
    say(f"vamp {__version__}, Python {sys.version.split()[0]}, {sys.platform}")
    healthy = _report("home", _home, service) & _report("git", _git, service)
    if ready := _report("config", _config, service) and _report("service", _service, service):
        flags = Flags() if model is None else Flags(model=model)
        ready = _report("model", lambda service: _model(service, flags), service)
        healthy &= _report("sandbox", _sandbox, service)
        if ready and flags:
            healthy &= _probe(service, flags)
    raise typer.Exit(Exit.DONE if healthy and ready else Exit.FAILED)


def _report(name: str, check: Callable[[Client], str], service: Client) -> bool:
    try:
        say(f"ok    {name:8} {check(service)}")
    except (VampError, OSError) as error:
        say(f"FAIL  {name:8} {error}")
        return False
    return True


def _home(service: Client) -> str:
    service.home.create()
    free = shutil.disk_usage(service.home.root).free
    if free < LEAST_FREE_BYTES:
        raise VampError(f"Only {free / 1e6:.0f} MB are free at {service.home.root}. Make room.")
    return f"{service.home.root}, {free / 1e9:.0f} GB free"


def _git(_: Client) -> str:
    if not (git := find_program("git")):
        raise VampError("git is not on PATH. Undo, worktrees and the git tools need it.")
    return str(git)


def _config(service: Client) -> str:
    from pathlib import Path

    from vamp.settings.config import load_config

    load_config(service.home, Path.cwd())
    return str(service.home.config) if service.home.config.exists() else "no config.yaml: the defaults hold"


def _service(service: Client) -> str:
    service.call(r.Ping())
    return f"running, with Temporal at {service.files.read()['address']}"


def _model(service: Client, flags: Flags) -> str:
    described = service.call(r.Describe(flags=flags))
    return " ".join([described.model, *described.notices])


def _probe(service: Client, flags: Flags) -> bool:
    from vamp.cli.render.usage import dollars

    tell("Calling the model, a few times...")
    report = service.call(Probe(flags=flags))
    for finding in report["findings"]:
        say(f"{finding['verdict'].replace('fail', 'FAIL'):5} {finding['name']:9} {finding['detail']}")
    if report["calls"]:
        say(f"Paid calls: {report['calls']}, with {report['tokens']:,} tokens, {dollars(report['cost'])}")
    return all(finding["verdict"] != "fail" for finding in report["findings"])


def _sandbox(service: Client) -> str:
    choice = service.call(r.CheckSandbox())
    if not choice["works"]:
        raise VampError(choice["why"])
    return f"{choice['name']}: {choice['why']}"
