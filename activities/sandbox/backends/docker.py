"""The Docker sandbox. The runner is the container's first process, and the worker attaches to its input and output."""

import asyncio
import os
import select
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vamp.activities.sandbox.backend import INNER_TEMP, Backend, Channel
from vamp.activities.sandbox.container_spec import GIT_CONFIG, HOME, NETWORK_RECORD, container_name, create_container
from vamp.activities.sandbox.engine import engine, engine_address, engine_fault
from vamp.activities.sandbox.environment import container_environment
from vamp.activities.sandbox.images import Image, ensure_image, image_of, names_an_image
from vamp.activities.sandbox.layout import Layout
from vamp.activities.sandbox.network.sidecar import start_sidecar
from vamp.activities.sandbox.paths import CONTAINER_WORKSPACE
from vamp.activities.sandbox.setup import Setup
from vamp.protocol.errors import VampError
from vamp.protocol.live import Notice
from vamp.settings.home import write_private

if TYPE_CHECKING:
    from docker import APIClient


class Containers(Backend):
    shows_machine = False

    def __init__(self) -> None:
        self._building: dict[str, threading.Lock] = {}
        self._native: dict[object, bool] = {}

    def rank(self, setup: Setup) -> int:
        return 0 if names_an_image(setup) else 2

    def variant(self, setup: Setup) -> object:
        return setup.site.env.get("DOCKER_HOST"), setup.site.env.get("DOCKER_CONTEXT")

    async def fault(self, setup: Setup) -> str | None:
        return await asyncio.to_thread(engine_fault, setup.site.env)

    def describe(self, setup: Setup) -> str:
        return f"Docker, with {image_of(setup).tag}"

    def settings(self, setup: Setup, layout: Layout) -> object:
        limits = setup.config
        env = container_environment(setup, HOME, GIT_CONFIG)
        return layout.fingerprint(whole_machine=False), image_of(setup), limits.cpus, limits.memory, limits.pids, env

    def inner_path(self, layout: Layout, path: Path) -> Path:
        if path.parent == layout.temp:
            return INNER_TEMP / path.name
        inside = path.is_relative_to(layout.workspace)
        return CONTAINER_WORKSPACE / path.relative_to(layout.workspace) if inside else path

    async def start(self, setup: Setup, layout: Layout, folder: Path) -> Channel:
        loop = asyncio.get_running_loop()

        def progress(text: str) -> None:
            loop.call_soon_threadsafe(setup.show, Notice(text=text))

        return await asyncio.to_thread(self._start, setup, layout, folder, image_of(setup), progress)

    def proxied(self, setup: Setup) -> bool:
        """An engine in a virtual machine cannot hand over sockets."""
        if (variant := self.variant(setup)) not in self._native:
            self._native[variant] = sys.platform == "linux" and "desktop" not in engine_address(setup.site.env)
        return self._native[variant]

    def network_of(self, folder: Path) -> str:
        return (folder / NETWORK_RECORD).read_text()

    async def open_door(self, setup: Setup, folder: Path) -> socket.socket:
        def start() -> socket.socket:
            with engine((folder / "engine").read_text()) as client:
                return start_sidecar(client, container_name(folder), folder)

        return await asyncio.to_thread(start)

    async def connect(self, folder: Path) -> Channel | None:
        return await asyncio.to_thread(_reattach, folder) if (folder / "engine").exists() else None

    async def kill(self, folder: Path) -> None:
        await asyncio.to_thread(_remove, folder)

    def _start(
        self, setup: Setup, layout: Layout, folder: Path, image: Image, progress: Callable[[str], None]
    ) -> Channel:
        address = engine_address(setup.site.env)
        with engine(address) as client:
            with self._building.setdefault(image.tag, threading.Lock()):
                ensure_image(client, image, progress)
            write_private(folder / "engine", address.encode())
            _remove_container(client, folder)  # an engine that stopped may have left one with this name
            create_container(client, setup, layout, folder, image)
            channel = _attach(client, folder)
            try:
                client.start(container_name(folder))
            except OSError as error:
                channel.close()
                if "executable file" in str(error):
                    raise VampError(f"The image {image.tag} has no bash, which vamp needs in it.") from error
                raise
            return channel


def _attach(client: APIClient, folder: Path) -> Channel:
    stream: Any = client.attach_socket(
        container_name(folder), params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
    )
    channel = Channel(os.dup(stream.fileno()), os.dup(stream.fileno()))
    stream._response.close()
    os.set_blocking(channel.bell, False)
    return channel


def _reattach(folder: Path) -> Channel | None:
    """A dying container accepts an attachment and then says nothing for ever, so the runner has to answer first."""
    with suppress(VampError, OSError), engine((folder / "engine").read_text()) as client, ExitStack() as stack:
        channel, answer, deadline = None, select.poll(), time.monotonic() + 30
        while time.monotonic() < deadline and client.containers(filters={"name": container_name(folder)}):
            if not channel:
                channel = _attach(client, folder)
                stack.callback(channel.close)
                answer.register(channel.bell, select.POLLIN)
            os.write(channel.requests, b"ping\n")  # again and again: an exchange right after attaching can be lost
            if answer.poll(200):
                stack.pop_all()
                return channel
    return None


def _remove(folder: Path) -> None:
    with suppress(VampError, OSError), engine((folder / "engine").read_text()) as client:
        _remove_container(client, folder)
        (folder / "engine").unlink()


def _remove_container(client: APIClient, folder: Path) -> None:
    from docker.errors import APIError

    with suppress(APIError):  # it has gone, or is going
        client.remove_container(container_name(folder), force=True, v=True)
    with suppress(APIError):
        client.wait(container_name(folder), condition="removed", timeout=60)


BACKEND = Containers
