"""Starts and stops the service."""

import fcntl
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from vamp.cli.service import Service, encode, new_request
from vamp.protocol.errors import VampError
from vamp.settings.home import private_dir
from vamp.settings.service.files import without_secrets

HANDOVER_SECONDS = 5
START_SECONDS = 60
STOP_SECONDS = 15


def launch(service: Service) -> socket.socket:
    """Of many clients that start at once, the first launches the service and the others find it."""
    with _alone(service):
        if connection := service.dial_current():
            return connection
        install_temporal(service)
        environments = _take_over(service)
        service.files.error.unlink(missing_ok=True)
        private_dir(service.files.log.parent)
        with open(os.open(service.files.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as log:
            supervisor = subprocess.Popen(
                supervisor_command(service),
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
        while not (connection := service.dial_current()):
            if time.monotonic() > deadline:
                raise VampError("The service did not start. Is the disk full? `vamp service logs` may say why.")
            if supervisor.poll() is not None and not service.files.supervised():
                service.files.raise_if_given_up()
                raise ConnectionError  # it was killed as it started
            time.sleep(0.005)
        return connection


def become_service(service: Service) -> NoReturn:
    """Replaces this process with a supervisor that stays in the foreground."""
    with _alone(service):
        install_temporal(service)
        environments = _take_over(service)
        service.files.error.unlink(missing_ok=True)
        reading, writing = os.pipe()
        if os.fork() == 0:  # a pipe may not hold it all, so someone has to write while the supervisor reads
            with open(writing, "wb") as pipe:
                pipe.write(encode(environments))
            os._exit(0)
        os.dup2(reading, sys.stdin.fileno())
        os.execve(sys.executable, [*supervisor_command(service), "--foreground"], without_secrets(os.environ))


def stop(service: Service) -> bool:
    """Whether any part of it was running."""
    from vamp.settings.service.processes import end_processes, service_processes

    if not service.files.folder.is_dir():
        return False
    with _alone(service):
        parts = service_processes(service.home)
        if parts:
            service.files.give_up(VampError("The service was stopped. Sessions go on when it next starts."))
        end_processes([process for process, part in parts.items() if part == "supervisor"], STOP_SECONDS)
        end_processes(service_processes(service.home), STOP_SECONDS)
        return bool(parts)


def supervisor_command(service: Service) -> list[str]:
    return [sys.executable, "-P", "-m", "vamp.worker.supervisor", str(service.home.root)]


def install_temporal(service: Service) -> None:
    """Here rather than in the service, where nobody would see the progress."""
    from vamp.settings.programs.install import find_program

    if find_program("temporal"):
        return
    import asyncio

    from vamp.settings.config import load_config
    from vamp.settings.programs.install import ensure_program

    if not load_config(service.home).temporal.address:
        print("Installing Temporal's server (about 50 MB, once)...", file=sys.stderr)
        asyncio.run(ensure_program("temporal", "temporalio-cli", progress=True))


@contextmanager
def _alone(service: Service) -> Generator[None]:
    service.home.create()
    with open(os.open(private_dir(service.files.folder) / "launch.lock", os.O_CREAT, 0o600)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _take_over(service: Service) -> dict[str, Any]:
    """Ends a service that is older, or has lost its supervisor, and keeps the environments of its sessions."""
    environments: dict[str, Any] = {}
    with suppress(OSError, ValueError, KeyError), service.dial() as connection:
        connection.settimeout(HANDOVER_SECONDS)
        connection.sendall(encode(new_request("handover")))
        environments = json.loads(connection.makefile("rb").readline())["value"]
    if service.files.supervised():
        from vamp.settings.service.processes import end_processes, service_processes

        end_processes(
            [each for each, part in service_processes(service.home).items() if part == "supervisor"], STOP_SECONDS
        )
    return environments | {"": environments.get("", {}) | dict(os.environ)}
