"""A dev server that plays a team's cluster, homes that join it, and a proxy to put between them."""

import asyncio
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived

from tests.support.driver import EXECUTABLE, Vamp, stop_service
from tests.support.waiting import PATIENCE, wait_for
from vamp.settings.programs.install import ensure_program
from vamp.settings.service.keys import new_key, save_keys
from vamp.worker import dev_server

TEAM_KEY = new_key()


@contextmanager
def temporal_server(folder):
    """Gives its port."""
    binary, (port, ui_port) = asyncio.run(ensure_program("temporal", "temporalio-cli")), dev_server.free_ports(2)
    command = [*dev_server.command(binary, folder / "cluster.db", port, ui_port), "--headless"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert any(str(port).encode() in line for line in server.stdout), "Temporal did not start"
            yield port
        finally:
            server.kill()


class Machine(Vamp):
    def __init__(self, folder, model, port, **sections):
        (workspace := folder.resolve() / "work").mkdir(parents=True)
        super().__init__(folder / "home", workspace, model)
        self.name, self.log, self.worker = folder.name, folder / "worker.log", None
        self.configure(temporal={"address": f"127.0.0.1:{port}"}, **sections)
        save_keys(self.home, [TEAM_KEY])

    def offer(self):
        with open(self.log, "w") as log:
            command = [EXECUTABLE, "worker", "--name", self.name, self.cwd]
            self.worker = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self

    def wait_until_ready(self):
        wait_for(lambda: "is ready" in self.log.read_text() or self.worker.poll() is not None, "the worker")
        assert self.worker.poll() is None, self.log.read_text()

    def shut_down(self):
        self.close()
        stop_service(self.home.root)
        if self.worker:
            self.worker.wait(PATIENCE)


class Proxy:
    """Passes bytes on to a port of this machine. It can end TLS, and want an API key. `cut` plays a partition."""

    def __init__(self, target, tls=None, api_key=None):
        self._api_key = api_key
        self._target, self._cut, self._writers = target, False, []
        listener = socket.create_server(("127.0.0.1", 0))
        self.port, self._loop = listener.getsockname()[1], asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, sock=listener, ssl=tls))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def cut(self):
        async def drop():
            self._cut = True
            while self._writers:
                self._writers.pop().transport.abort()

        asyncio.run_coroutine_threadsafe(drop(), self._loop).result()

    def mend(self):
        self._cut = False

    def close(self):
        self.cut()
        self._loop.call_soon_threadsafe(self._server.close)

    async def _serve(self, reader, writer):
        opening = await self._admit(reader, writer) if self._api_key else b""
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
        far_writer.write(opening)
        self._writers += [writer, far_writer]
        if self._cut:
            writer.transport.abort()
        await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _admit(self, reader, writer):
        """Reads up to the first call with the right key. Those before it get gRPC's UNAUTHENTICATED."""
        peer, opening = H2Connection(H2Configuration(client_side=False)), b""
        peer.initiate_connection()
        while data := await reader.read(65536):
            opening += data
            for call in (event for event in peer.receive_data(data) if isinstance(event, RequestReceived)):
                if (b"authorization", f"Bearer {self._api_key}".encode()) in call.headers:
                    return opening
                refusal = {":status": "200", "content-type": "application/grpc", "grpc-status": "16"}
                peer.send_headers(call.stream_id, list(refusal.items()), end_stream=True)
                writer.write(peer.data_to_send())
        return b""

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()
        writer.close()
