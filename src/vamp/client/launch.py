"""Starts and stops the service."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import AbstractContextManager, suppress
from typing import Any, NoReturn

from filelock import FileLock

from vamp.client.wire import dial, dial_current, encode, fields_of
from vamp.protocol.errors import VampError
from vamp.protocol.requests import Handover
from vamp.settings.home import Home, private_dir
from vamp.settings.service.files import ServiceFiles, without_secrets
from vamp.settings.service.processes import end_processes, service_processes

HANDOVER_SECONDS = 5
START_SECONDS = 60
STOP_SECONDS = 15


def launch(home: Home) -> socket.socket:
    """Of many clients that start at once, the first launches the service and the others find it."""
    files = ServiceFiles(home)
    with _alone(home):
        if connection := dial_current(files):
            return connection
        install_temporal(home)
        environments = _take_over(home)
        files.error.unlink(missing_ok=True)
        private_dir(files.log.parent)
        with open(os.open(files.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as log:
            supervisor = subprocess.Popen(
                supervisor_command(home),
                stdin=subprocess.PIPE,  # never a file or the environment: this holds keys
                stdout=log,
                stderr=log,
                cwd="/",
                env=without_secrets(os.environ),
                start_new_session=True,
            )
        assert supervisor.stdin
        with suppress(BrokenPipeError), supervisor.stdin:
            supervisor.stdin.write(encode(environments))
        deadline = time.monotonic() + START_SECONDS
        while not (connection := dial_current(files)):
            if time.monotonic() > deadline:
                raise VampError("The service did not start. Is the disk full? `vamp service logs` may say why.")
            if supervisor.poll() is not None and not files.supervised():
                files.raise_if_given_up()
                raise ConnectionError  # it was killed as it started
            time.sleep(0.005)
        return connection


def become_service(home: Home) -> NoReturn:
    """Replaces this process with a supervisor that stays in the foreground."""
    with _alone(home):
        install_temporal(home)
        environments = _take_over(home)
        ServiceFiles(home).error.unlink(missing_ok=True)
        reading, writing = os.pipe()
        if os.fork() == 0:  # a pipe may not hold it all, so someone has to write while the supervisor reads
            with open(writing, "wb") as pipe:
                pipe.write(encode(environments))
            os._exit(0)
        os.dup2(reading, sys.stdin.fileno())
        os.execve(sys.executable, [*supervisor_command(home), "--foreground"], without_secrets(os.environ))


def stop(home: Home) -> bool:
    """Whether any part of it was running."""
    if not (files := ServiceFiles(home)).folder.is_dir():
        return False
    with _alone(home):
        parts = service_processes(home)
        if parts:
            files.give_up(VampError("The service was stopped. Sessions go on when it next starts."))
        end_processes([process for process, part in parts.items() if part == "supervisor"], STOP_SECONDS)
        end_processes(service_processes(home), STOP_SECONDS)
        return bool(parts)


def supervisor_command(home: Home) -> list[str]:
    return [sys.executable, "-P", "-m", "vamp.worker.supervisor", str(home.root)]


def install_temporal(home: Home) -> None:
    """Here rather than in the service, where nobody would see the progress."""
    from vamp.settings.programs.install import find_program

    if find_program("temporal"):
        return
    import asyncio

    from vamp.settings.config import load_config
    from vamp.settings.programs.install import ensure_program

    if not load_config(home).temporal.address:
        print("Installing Temporal's server (about 50 MB, once)...", file=sys.stderr)
        asyncio.run(ensure_program("temporal", "temporalio-cli", progress=True))


def _alone(home: Home) -> AbstractContextManager[object]:
    home.create()
    return FileLock(private_dir(home.run) / "launch.lock", mode=0o600)


def _take_over(home: Home) -> dict[str, Any]:
    """Ends a service that is older, or has lost its supervisor, and keeps the environments of its sessions."""
    files, environments = ServiceFiles(home), dict[str, Any]()
    with suppress(OSError, ValueError, KeyError), dial(files) as connection:
        connection.settimeout(HANDOVER_SECONDS)
        connection.sendall(encode(fields_of(Handover())))
        environments = json.loads(connection.makefile("rb").readline())["value"]
    if files.supervised():
        end_processes([each for each, part in service_processes(home).items() if part == "supervisor"], STOP_SECONDS)
    return environments | {"": environments.get("", {}) | dict(os.environ)}
