"""A server's process, and JSON-RPC with it. Messages stay plain values: real servers stray from the schema."""

import asyncio
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import SIGKILL
from typing import Any

from lsprotocol.converters import get_converter
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol

from vamp.activities.lsp.source import Crashed, Refused, Unavailable

MOST_COMPLAINT = 4_000  # bytes
_ASK_AGAIN = (-32801, -32802)  # the content changed; the server gave the request up
_RETRY_SECONDS = 0.1
# Its input closes when the worker is gone, however that comes about.
_GUARD = 'read -r _; kill -s KILL -- "-$0"'

logging.getLogger("pygls").setLevel(logging.ERROR)  # below this, it logs whole files


class _Protocol(JsonRPCProtocol):
    def structure_message(self, data: dict[str, Any]) -> Any:
        optional = {"params" if "method" in data else "result": None} if "jsonrpc" in data else {}
        return super().structure_message(data if "error" in data else optional | data)  # type: ignore[no-untyped-call]


class Connection(JsonRPCClient):
    def __init__(self, name: str) -> None:
        super().__init__(_Protocol, get_converter)
        self.name = name
        self.ended = asyncio.Event()
        self._complaint = b""
        self._guard: asyncio.subprocess.Process | None = None

    async def start(self, command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        try:
            await self.start_io(*command, cwd=cwd, env=env, start_new_session=True)
        except OSError as error:
            raise Unavailable(f"{self.name} could not be started: {error.strerror}") from None
        assert self._server
        self._async_tasks.append(asyncio.create_task(self._drain()))
        self._guard = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _GUARD, str(self._server.pid)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    async def request(self, method: str, params: Any) -> Any:
        while not self.ended.is_set():
            try:
                return await self.protocol.send_request_async(method, params)
            except JsonRpcException as error:
                if error.code not in _ASK_AGAIN:
                    raise Refused(f"{self.name} refused {method}: {error.message[:300].rstrip('.')}") from None
                await asyncio.sleep(_RETRY_SECONDS)
            except (RuntimeError, BrokenPipeError):  # how pygls says that the process has ended
                await self.ended.wait()
        raise self.crash()

    def notify(self, method: str, params: Any) -> None:
        if not self.ended.is_set():
            self.protocol.notify(method, params)

    def crash(self) -> Crashed:
        assert self._server
        lines = [line.strip() for line in self._complaint.decode(errors="replace").splitlines() if line.strip()]
        telling = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "")
        return Crashed(f"{self.name} exited with status {self._server.returncode} {telling[:300]}".rstrip(". "))

    async def close(self) -> None:
        """Servers keep nothing that a polite shutdown would save."""
        self._kill_group()
        await asyncio.gather(*self._async_tasks, return_exceptions=True)
        if self._guard:
            await self._guard.wait()

    async def server_exit(self, server: asyncio.subprocess.Process) -> None:
        self._kill_group()
        self.ended.set()

    def _kill_group(self) -> None:
        if self._server and not self.ended.is_set():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._server.pid, SIGKILL)
        if self._guard:
            with suppress(ProcessLookupError):
                self._guard.kill()

    async def _drain(self) -> None:
        """A server whose stderr nobody reads comes to a halt."""
        assert self._server and self._server.stderr
        while chunk := await self._server.stderr.read(1 << 16):
            self._complaint = (self._complaint + chunk)[-MOST_COMPLAINT:]
