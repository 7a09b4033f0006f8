"""The worker's side of a gateway: starts it, and admits each command."""

import asyncio
import json
import os
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack, chdir, suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from vamp.activities.base.hosts import Grant, HostRules
from vamp.activities.base.site import Site
from vamp.activities.sandbox.box import ALIVE, Box
from vamp.activities.sandbox.local import start_detached
from vamp.activities.sandbox.network.remembering import gateway_folder, remember_hosts_of
from vamp.activities.sandbox.network.surroundings import surroundings_of
from vamp.activities.sandbox.network.variables import proxy_variables
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.spool import Ticket
from vamp.protocol.errors import VampError
from vamp.protocol.live import Notice
from vamp.settings.home import private_dir, write_private

GATEWAY = "vamp.activities.sandbox.network.gateway"
ANSWER_SECONDS = 30


async def admit(setup: Setup, rules: HostRules, grant: Grant, box: Box, ticket: Ticket) -> None:
    """Before a command starts. If this fails, the command runs with no way out, and the user is told."""
    around = surroundings_of(setup.site.env, setup.site.user_home)
    end = f"{ticket.spool}/{ticket.id}.end"
    if grant.remember:
        remember_hosts_of(setup.site, ticket.id, end)
    request = {
        "id": ticket.id,
        "end": end,
        "alive": f"{ticket.spool}/{ALIVE}",
        "grant": [grant.scope, grant.hosts],
        "rules": [rules.allow, rules.ask, rules.deny],
        "everything": setup.config.network_enabled,
        "around": [around.proxies, [*map(astuple, around.registries)], around.trusted],
    }
    try:
        answer = await ask(setup.site, box, {"admit": request}) or await _start(setup, box, {"admit": request})
    except (OSError, VampError) as error:
        if await box.alive():
            setup.show(Notice(text=f"Commands have no network, because its gateway did not start: {error}"))
        return
    if certificate := answer["certificate"]:
        write_private(ticket.spool / "certificates.pem", _bundle(around.trusted) + certificate.encode())
    variables = proxy_variables(answer["port"], certificate and "certificates.pem")
    write_private(ticket.spool / f"{ticket.id}.env", variables.encode())


async def ask(site: Site, box: Box, request: dict[str, Any]) -> Any:
    """None if the box has no gateway."""
    loop = asyncio.get_running_loop()
    with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as connection:
        connection.setblocking(False)
        with chdir(gateway_folder(site)):  # a socket's address is short, and a home may be deep
            connection.connect(_socket_name(box))
        async with asyncio.timeout(ANSWER_SECONDS):
            await loop.sock_sendall(connection, json.dumps(request).encode() + b"\n")
            answer = b""
            while not answer.endswith(b"\n") and (piece := await loop.sock_recv(connection, 1 << 16)):
                answer += piece
        return json.loads(answer)
    return None


async def _start(setup: Setup, box: Box, request: dict[str, Any]) -> Any:
    from filelock import AsyncFileLock

    site, folder = setup.site, private_dir(gateway_folder(setup.site))
    async with AsyncFileLock(folder / "start.lock", mode=0o600):
        if answer := await ask(site, box, request):
            return answer
        with ExitStack() as stack:
            name = _socket_name(box)
            (folder / name).unlink(missing_ok=True)
            with chdir(folder):
                sockets = [stack.enter_context(socket.create_server(name, family=socket.AF_UNIX))]
            if door := await box.backend.open_door(setup, box.folder):
                sockets.append(stack.enter_context(door))
            log = stack.enter_context(open(folder / "log", "wb"))
            keep = [each.fileno() for each in sockets]
            argv = [sys.executable, "-P", "-m", GATEWAY, str(site.home.root), str(folder), *map(str, keep)]
            await asyncio.to_thread(start_detached, argv, _own_settings(), keep, output=log)
        if answer := await ask(site, box, request):
            return answer
    raise VampError(([*(folder / "log").read_text(errors="replace").splitlines()] or ["it did not answer"])[-1])


def _socket_name(box: Box) -> str:
    box.network = box.network or box.backend.network_of(box.folder)
    return f"{box.network}.socket"


def _own_settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(("SSL_CERT_", "PYTHON", "LANG"))}


def _bundle(files: Sequence[str]) -> bytes:
    """The variables that name it take the place of what the programs trusted before."""
    import ssl

    import certifi

    usual = ssl.get_default_verify_paths().cafile or certifi.where()
    return b"\n".join(Path(file).read_bytes() for file in dict.fromkeys((usual, *files))) + b"\n"
