"""The servers that the worker keeps warm."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vamp.activities.base.results import ToolError
from vamp.activities.tools.mcp.failures import CutOff, NotSent
from vamp.activities.tools.mcp.launch import Launch
from vamp.activities.tools.mcp.specs import Spec
from vamp.protocol.offers import Offer
from vamp.settings.home import Home

if TYPE_CHECKING:
    from mcp import Client
    from mcp_types import CallToolResult

    from vamp.activities.tools.mcp.connection import Connection

START_SECONDS = 120  # `npx` and `uvx` download first
IDLE_SECONDS = 3600


class Server:
    """It starts on demand, and again after any failure."""

    def __init__(self, home: Home, launch: Launch) -> None:
        self.home, self.launch = home, launch
        self.specs: list[Spec] | None = None  # as last listed
        self.warnings: list[str] = []
        self.instructions = ""
        self.failure = ""
        self.slow = False  # it has kept a turn waiting in vain, and may not do so again
        self.used = time.monotonic()
        self.calls = 0
        self._connection: Connection | None = None
        self._starting: asyncio.Future[None] | None = None
        self._holders: set[asyncio.Task[None]] = set()

    @property
    def connection(self) -> Connection | None:
        return self._connection if self._connection and not self._connection.ended.is_set() else None

    def start(self) -> asyncio.Future[None]:
        """Done once the server has listed its tools, or has failed."""
        self.used = time.monotonic()
        if self._starting is None or (self._starting.done() and not self.connection):
            self._starting = asyncio.get_running_loop().create_future()
            holder = asyncio.create_task(self._hold(self._starting))
            self._holders.add(holder)
            holder.add_done_callback(self._holders.discard)
        return asyncio.shield(self._starting)

    async def update(self) -> None:
        """Starts the server, or asks again for tools that it has said are changed."""
        await self.start()
        if (connection := self.connection) and connection.tools_changed:
            with suppress(Exception):  # the last list stands, and a call will show what is wrong
                self.specs, self.warnings = await connection.list_tools()

    async def call(self, tool: str, arguments: dict[str, Any], repeatable: bool) -> CallToolResult:
        return await self._use(lambda connection: connection.call(tool, arguments), repeatable)

    async def offers(self) -> list[Offer]:
        return await self._use(lambda connection: connection.list_offers(), repeatable=True)

    async def ask[T](self, question: Callable[[Client], Awaitable[T]]) -> T:
        """For what changes nothing."""
        return await self._use(lambda connection: connection.ask(question), repeatable=True)

    async def _use[T](self, work: Callable[[Connection], Awaitable[T]], repeatable: bool) -> T:
        self.calls += 1
        try:
            try:
                return await work(await self._connected())
            except (NotSent, CutOff) as error:
                if isinstance(error, CutOff) and not repeatable:
                    raise
                return await work(await self._connected())
        except NotSent as error:
            raise ToolError(f"The MCP server is not available: {error}.") from None
        except CutOff as error:
            advice = "" if repeatable else " Whether it took effect is unknown: check before you repeat it."
            raise ToolError(f"The MCP server cut the call off: {error}.{advice}") from None
        finally:
            self.calls -= 1
            self.used = time.monotonic()

    async def close(self) -> None:
        for holder in self._holders:
            holder.cancel()
        await asyncio.gather(*self._holders, return_exceptions=True)

    async def _connected(self) -> Connection:
        await self.start()
        if not (connection := self.connection):
            raise ToolError(f"The MCP server is not available: {self.failure or 'it has stopped'}.")
        return connection

    async def _hold(self, started: asyncio.Future[None]) -> None:
        """The SDK wants a connection opened and closed by one task."""
        connection = None
        try:
            await asyncio.to_thread(import_module, "vamp.activities.tools.mcp.connection")
            from vamp.activities.tools.mcp.connection import Connection

            connection = Connection(self.home, self.launch)
            async with asyncio.timeout(START_SECONDS) as limit, connection.opened():
                self.specs, self.warnings = await connection.list_tools()
                self.instructions = connection.instructions
                limit.reschedule(None)
                self._connection, self.failure, self.slow = connection, "", False
                started.set_result(None)
                await connection.ended.wait()
        except TimeoutError:
            self.failure = f"it did not answer in {START_SECONDS} seconds"
        except Exception as error:
            self.failure = connection.describe(error) if connection else repr(error)
        finally:
            if connection:
                connection.ended.set()
            if not started.done():
                started.set_result(None)


class Servers:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._servers: dict[tuple[str, ...], Server] = {}
        self._leaving: set[asyncio.Task[None]] = set()

    def get(self, launch: Launch) -> Server:
        server = self._servers.setdefault(launch.key, Server(self.home, launch))
        server.launch, server.used = launch, time.monotonic()  # its next start gets the newest PATH
        return server

    def retire(self, workspace: Path, digests: set[str]) -> None:
        """Stops the servers that this workspace no longer has, and any that have long been idle."""
        for key, server in list(self._servers.items()):
            gone = server.launch.workspace == workspace and server.launch.digest not in digests
            if not server.calls and (gone or time.monotonic() - server.used > IDLE_SECONDS):
                leaving = asyncio.create_task(self._servers.pop(key).close())
                self._leaving.add(leaving)
                leaving.add_done_callback(self._leaving.discard)

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()), *self._leaving)
