"""One connection to one server, from its start to its end."""

import asyncio
import os
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError
from mcp_types import (
    METHOD_NOT_FOUND,
    CallToolResult,
    PromptListChangedNotification,
    ResourceListChangedNotification,
    ToolListChangedNotification,
)
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from vamp.activities.base.results import ToolError
from vamp.activities.tools import guard
from vamp.activities.tools.mcp.failures import CutOff, NotSent
from vamp.activities.tools.mcp.launch import Launch
from vamp.activities.tools.mcp.listing import offers_of
from vamp.activities.tools.mcp.server_log import ServerLog
from vamp.activities.tools.mcp.specs import Spec, read_spec
from vamp.protocol.offers import Offer
from vamp.settings.home import Home
from vamp.settings.mcp import client as mcp_client
from vamp.settings.mcp.login import keep_challenge, oauth_for

MOST_INSTRUCTIONS = 4000  # characters
GUARD = Path(guard.__file__)
MOST_TOOLS = 2000
ASK_SECONDS = 30  # a person is waiting


class Connection:
    def __init__(self, home: Home, launch: Launch) -> None:
        self.home, self.launch, self.config = home, launch, launch.settings.config
        self.ended = asyncio.Event()
        self.tools_changed = False
        self.offers: asyncio.Task[list[Offer]] | None = None  # until the server says that they have changed
        self._listed: list[Any] = []
        self._status = 200  # of the last POST
        self._log = ServerLog(launch.log(home), launch.settings.hide)
        self._client: Client

    @asynccontextmanager
    async def opened(self) -> AsyncGenerator[None]:
        options = {"middleware": [self._take_listing], "message_handler": self._hear}
        async with mcp_client.connect(self._transport, **options) as self._client:
            self.ended.clear()  # a first try may have been refused
            yield

    @property
    def instructions(self) -> str:
        return (self._client.instructions or "").strip()[:MOST_INSTRUCTIONS]

    async def list_tools(self) -> tuple[list[Spec], list[str]]:
        """The usable tools by name, and a warning for each other one."""
        self.tools_changed, self._listed, cursor = False, [], None
        try:
            for _ in range(MOST_TOOLS):
                cursor = (await self._client.list_tools(cursor=cursor)).next_cursor
                if not cursor or len(self._listed) > MOST_TOOLS:
                    break
        except MCPError as error:
            if error.code != METHOD_NOT_FOUND or self._client.server_capabilities.tools:
                raise
        return await asyncio.to_thread(_read_specs, self._listed)

    async def list_offers(self) -> list[Offer]:
        """One who stops waiting leaves the listing to the next."""
        if self.offers is None or (self.offers.done() and (self.offers.cancelled() or self.offers.exception())):
            self.offers = asyncio.create_task(self.ask(lambda client: offers_of(client, self.launch.name)))
        return await asyncio.shield(self.offers)

    async def ask[T](self, question: Callable[[Client], Awaitable[T]]) -> T:
        try:
            async with asyncio.timeout(seconds := min(self.config.timeout, ASK_SECONDS)):
                return await self._explained(question(self._client))
        except TimeoutError:
            raise ToolError(f"The server gave no answer in {seconds:g} seconds.") from None

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        return await self._explained(self._client.call_tool(tool, arguments, self.config.timeout))

    async def _explained[T](self, answer: Awaitable[T]) -> T:
        try:
            return await answer
        except RequestTimeoutError:
            raise ToolError(
                f"The server gave no answer in {self.config.timeout:g} seconds. The call may still take effect."
            ) from None
        except SessionNotFoundError:
            self.ended.set()
            raise NotSent("it has forgotten the connection") from None
        except ConnectionClosedError as error:
            self.ended.set()
            unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise (NotSent if unsent else CutOff)(self.describe(error)) from None
        except (MCPError, OAuthError, ValidationError, RuntimeError) as error:
            keep_challenge(self.home, error)
            if self._status == 400:  # how many servers say that they have restarted
                self.ended.set()
            raise ToolError(f"The MCP server failed the call: {self.describe(error)}.") from None

    def describe(self, error: BaseException) -> str:
        error = mcp_client.root_cause(error)
        text = mcp_client.describe(error, self.launch.name)
        if isinstance(error, MCPError) and self._status >= 400:
            text += f" (HTTP {self._status})"
        elif self.config.command and isinstance(error, ConnectionClosedError):
            text = f"it exited{self._log.last_words()}"
        return self.launch.settings.hide(text)[:2000]

    @asynccontextmanager
    async def _transport(self) -> AsyncGenerator[Any]:
        """Notices the end of a transport, so that the next call starts the server anew instead of being cut off."""
        if self.config.url:
            transport = mcp_client.http_transport(self.config, oauth_for(self.home, self.config), self._see)
        else:
            transport = self._stdio()
        sender, receiver = anyio.create_memory_object_stream[Any]()

        async def relay(incoming: Any) -> None:
            with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await sender.send(message)
            self.ended.set()

        async with transport as (incoming, outgoing), anyio.create_task_group() as tasks, receiver:
            tasks.start_soon(relay, incoming)
            yield receiver, outgoing
            tasks.cancel_scope.cancel()

    @asynccontextmanager
    async def _stdio(self) -> AsyncGenerator[Any]:
        command = [os.path.expanduser(self.config.command), *self.config.args]
        arguments = ["-I", str(GUARD), str(os.getpid()), *command]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=self.launch.env, cwd=self.launch.cwd)
        with self._log.pipe() as log:
            async with stdio_client(server, log) as streams:
                yield streams

    async def _take_listing(self, message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        """The SDK refuses a whole listing for one malformed tool, so it is shown only the others."""
        result = await send(message)
        if message.method != "tools/list" or not isinstance(listed := result.get("tools"), list):
            return result
        self._listed += listed
        return result | {"tools": list(filter(_is_well_formed, listed))}

    async def _hear(self, message: Any) -> None:
        self.tools_changed |= isinstance(message, ToolListChangedNotification)
        if isinstance(message, PromptListChangedNotification | ResourceListChangedNotification):
            self.offers = None

    async def _see(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code


def _is_well_formed(tool: Any) -> bool:
    try:
        validate_server_result("tools/list", "2025-11-25", {"tools": [tool]})
    except ValidationError:
        return False
    return True


def _read_specs(listed: list[Any]) -> tuple[list[Spec], list[str]]:
    specs, warnings = {}, [f"only its first {MOST_TOOLS} tools are used"] if len(listed) > MOST_TOOLS else []
    for tool in listed[:MOST_TOOLS]:
        try:
            spec = read_spec(tool)
            specs[spec.name] = spec
        except ValueError as error:
            name = tool.get("name") if isinstance(tool, dict) else tool
            warnings.append(f"the tool `{str(name)[:100]}` is left out, as {error}")
    return [specs[name] for name in sorted(specs)], warnings
