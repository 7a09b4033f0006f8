"""One warm sandbox, as a worker sees it."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from vamp.activities.sandbox.backend import Backend, Channel
from vamp.activities.sandbox.git_settings import SHIM
from vamp.activities.sandbox.layout import Layout
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.spool import unfinished
from vamp.activities.sandbox.view import View
from vamp.settings.home import private_dir, write_private

RUNNER = Path(__file__).with_name("runner.sh").read_bytes()
ALIVE = "alive"  # a named pipe in the spool, which the runner holds open


class Box:
    def __init__(self, backend: Backend, folder: Path) -> None:
        self.backend, self.folder, self.spool = backend, folder, folder / "spool"
        self.last_words = b""  # why a runner failed to start
        self.view: View | None = None  # kept by whoever needs it, until the next start
        self._era: object = None
        self.network = ""  # its name, once known, for as long as this runner lives
        self._channel: Channel | None = None
        self._lock = asyncio.Lock()
        self._starting: asyncio.Task[None] | None = None
        self._rung: asyncio.Future[None] | None = None

    @property
    def writable(self) -> bool:
        return (self.folder / "writable").exists()

    async def alive(self) -> bool:
        if not self._channel and not self._starting:
            async with self._lock:
                if not self._channel:
                    self._adopt(await self.backend.connect(self.folder))
        return self._channel is not None

    def start(self, setup: Setup, layout: Layout) -> asyncio.Task[None]:
        """A task that all callers share, and that goes on if they leave: building an image takes minutes."""
        if not self._starting:
            self._starting = asyncio.create_task(self._start(setup, layout))
            self._starting.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._starting

    async def renew(self, era: object) -> None:
        """Once in each era, an idle runner leaves, so that the next sees the user's tools as they are now."""
        earlier, self._era = self._era, era
        if earlier != era and await self.alive() and not unfinished(self.spool):
            self.send("renew")

    async def kill(self) -> None:
        async with self._lock:
            await self.backend.kill(self.folder)
            self.disconnect()

    async def bury(self) -> None:
        """Kills what a dead runner has left behind, unless another has taken its place."""
        async with self._lock:
            if not self._channel and not self._starting:
                await self.backend.kill(self.folder)

    def send(self, request: str) -> None:
        if self._channel:
            try:
                os.write(self._channel.requests, f"{request}\n".encode())
            except BlockingIOError:
                pass  # whoever waits asks again
            except OSError:
                self.disconnect()

    def next_ring(self) -> asyncio.Future[None]:
        self._rung = self._rung or asyncio.get_running_loop().create_future()
        return self._rung

    def ring(self) -> None:
        if self._rung:
            self._rung.set_result(None)
            self._rung = None

    def disconnect(self) -> None:
        if channel := self._channel:
            self._channel = None
            asyncio.get_running_loop().remove_reader(channel.bell)
            channel.close()
        self.ring()

    async def _start(self, setup: Setup, layout: Layout) -> None:
        from filelock import AsyncFileLock

        try:
            async with self._lock:
                pass  # a kill that is under way would take the new runner too
            # One at a time in a session, so that each finds the loopback of those before it.
            async with AsyncFileLock(private_dir(self.folder.parent) / "start.lock", mode=0o600):
                if not (channel := await self.backend.connect(self.folder)):
                    write_private(self.spool / "runner.sh", RUNNER)
                    self.view = None
                    if self.backend.confines and layout.writable:
                        (self.folder / "writable").touch(0o600)
                        write_private(self.spool / "git", SHIM)
                    (self.spool / ALIVE).unlink(missing_ok=True)
                    os.mkfifo(self.spool / ALIVE, 0o600)
                    channel = await self.backend.start(setup, layout, self.folder)
                self.last_words = b""
                ready = self.next_ring()
                self._adopt(channel)
                self.send("ping")
                await asyncio.wait([ready], timeout=2)  # no longer: a worker that is leaving may take the answer
        finally:
            self._starting = None

    def _adopt(self, channel: Channel | None) -> None:
        if channel:
            if self._channel:
                self.disconnect()
            self._channel, self.network = channel, ""
            asyncio.get_running_loop().add_reader(channel.bell, self._hear, channel.bell)

    def _hear(self, bell: int) -> None:
        with suppress(BlockingIOError):
            try:
                heard = os.read(bell, 4096)
            except ConnectionError:
                heard = b""
            self.last_words = (self.last_words + heard)[-1000:]
            if heard:
                self.ring()
            else:
                self.disconnect()
