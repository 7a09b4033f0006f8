"""A server's process, and JSON-RPC with it. Messages stay plain values: real servers stray from the schema."""

import asyncio
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from signal import SIGTERM
from typing import Any

from lsprotocol.converters import get_converter
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol

from vamp.activities.tools import guard
from vamp.activities.tools.lsp.source import Crashed, Refused

MOST_COMPLAINT = 4_000  # bytes
_ASK_AGAIN = (-32801, -32802)  # the content changed; the server gave the request up
_RETRY_SECONDS = 0.1
_GUARD = Path(guard.__file__)

logging.getLogger("pygls").setLevel(logging.ERROR)  # below this, it logs whole files


class _Protocol(JsonRPCProtocol):
    def structure_message(self, data: dict[str, Any]) -> Any:
        optional = {"params" if "method" in data else "result": None} if "jsonrpc" in data else {}
        return super().structure_message(data if "error" in data else optional | data)


class Connection(JsonRPCClient):
    def __init__(self, name: str) -> None:
        super().__init__(_Protocol, get_converter)
        self.name = name
        self.ended = asyncio.Event()
        self.news = asyncio.Event()  # wakes those who wait for the server to do something, or to end
        self._complaint = b""

    async def start(self, command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        """Under a guard, which ends all that the server started once the server or the worker is gone."""
        guarded = (sys.executable, "-I", str(_GUARD), str(os.getpid()), *command)
        await self.start_io(*guarded, cwd=cwd, env=env, start_new_session=True)
        self._async_tasks.append(asyncio.create_task(self._drain()))

    async def request(self, method: str, params: Any) -> Any:
        while not self.ended.is_set():
            try:
                return await self.protocol.send_request_async(method, params)
            except JsonRpcException as error:
                if error.code not in _ASK_AGAIN:
                    raise Refused(f"{self.name} refused {method}: {error.message[:300].rstrip('.')}") from None
                await asyncio.sleep(_RETRY_SECONDS)
            except RuntimeError, BrokenPipeError:  # how pygls says that the process has ended
                await self.ended.wait()
        raise self.crash()

    def notify(self, method: str, params: Any) -> None:
        if not self.ended.is_set():
            self.protocol.notify(method, params)

    def crash(self) -> Crashed:
        lines = [line.strip() for line in self._complaint.decode(errors="replace").splitlines() if line.strip()]
        telling = " ".join(dropwhile(lambda line: "error" not in line.lower(), lines)) or " ".join(lines)
        return Crashed(f"{self.name} exited: {telling[:300]}".rstrip(".: "))

    async def close(self) -> None:
        """Servers keep nothing that a polite shutdown would save."""
        if self._server and self._server.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._server.pid, SIGTERM)
        await asyncio.gather(*self._async_tasks, return_exceptions=True)

    async def server_exit(self, server: asyncio.subprocess.Process) -> None:
        self.ended.set()
        self.news.set()

    async def _drain(self) -> None:
        """A server whose stderr nobody reads comes to a halt."""
        assert self._server and self._server.stderr
        while chunk := await self._server.stderr.read(1 << 16):
            self._complaint = (self._complaint + chunk)[-MOST_COMPLAINT:]
