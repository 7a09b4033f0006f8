import json
import os
import sys
import time
from typing import Annotated

import typer

from vamp.cli.commands import connect
from vamp.protocol import requests as r

app = typer.Typer(help="The background service, which runs every session.", no_args_is_help=True)


@app.command()
def start() -> None:
    """Start the service, and resume unfinished sessions. Any command that needs it does this by itself."""
    service = connect()
    service.call(r.Ping())
    print(f"The service is running, with Temporal at {service.files.read()['address']}.")


@app.command()
def resume() -> None:
    """Let the turns, races and schedules of a copied or restored home go on."""
    print("What was on hold goes on." if connect().call(r.Release()) else "Nothing was on hold.")


@app.command()
def stop() -> None:
    """Stop the service. Unfinished sessions go on when it next starts."""
    from vamp.client import launch

    print("Stopped the service." if launch.stop(connect().home) else "The service was not running.")


@app.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """Say whether the service runs, and where. It starts nothing."""
    files = connect().files
    running = files.supervised()
    record = files.read() if running else {}
    pids = dict.fromkeys(("supervisor", "worker", "temporal")) | record.get("pids", {})
    if as_json:
        where = {key: record.get(key) for key in ("address", "namespace")}
        print(json.dumps({"running": running, **where, "pids": pids}))
    elif running:
        print(f"Running, with Temporal at {record.get('address')} in namespace {record.get('namespace')}.")
        print(", ".join(f"{name} {pid}" for name, pid in pids.items() if pid))
    else:
        print("Not running. It starts when a command needs it.")


@app.command()
def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many of the last lines to print.")] = 200,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new lines.")] = False,
) -> None:
    """Print the service's log."""
    from collections import deque

    from vamp.cli.render.text import clean

    file = connect().files.log
    if not file.exists():
        return print("The service has logged nothing yet.", file=sys.stderr)
    with open(file, errors="replace") as log:
        print(clean("".join(deque(log, lines))), end="", flush=True)
        while follow:
            time.sleep(0.2)
            print(clean(log.read()), end="", flush=True)


@app.command()
def install() -> None:
    """Start the service at login, with a systemd or launchd user unit, so that sessions resume after a reboot."""
    from vamp.client.login_unit import install_unit

    print(install_unit(connect().home, sys.platform, dict(os.environ)))
