"""The MCP SDK, set up as both the worker and `vamp mcp login` use it. Importing it is slow."""

import logging
import shlex
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client import Transport, oauth
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types import Implementation
from pydantic import ValidationError

from vamp import __version__
from vamp.protocol.mcp import ServerConfig

MOST_EVENT_BYTES = 64 << 20  # a screenshot is over the SDK's own limit
CONNECT_SECONDS = 30

for _library in ("httpx2", "mcp.client.streamable_http", "mcp.client.sse"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)  # they log URLs, which may hold a key


@asynccontextmanager
async def connect(transport: Callable[[], Transport], **options: Any) -> AsyncGenerator[Client]:
    """Tries the handshake first: many servers exit on, or ignore, the request that newer ones start with."""
    info = Implementation(name="vamp", version=__version__)
    options |= {"client_info": info, "cache": None, "validate_tool_results": False}
    async with AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(Client(transport(), mode="legacy", **options))
        except Exception as error:
            if type(root_cause(error)) is not MCPError:
                raise
            client = await stack.enter_async_context(Client(transport(), mode="auto", **options))
        yield client


@asynccontextmanager
async def http_transport(
    config: ServerConfig, auth: httpx2.Auth | None, *watchers: Callable[[httpx2.Response], Awaitable[None]]
) -> AsyncGenerator[Any]:
    if config.type == "sse":
        async with sse_client(
            config.url, config.headers, CONNECT_SECONDS, auth=auth, max_sse_event_size=MOST_EVENT_BYTES
        ) as streams:
            yield streams
        return
    timeout = httpx2.Timeout(CONNECT_SECONDS, read=None)
    hooks = {"response": list(watchers)}
    async with (
        httpx2.AsyncClient(headers=config.headers, auth=auth, timeout=timeout, event_hooks=hooks) as http,
        streamable_http_client(
            config.url, http_client=http, max_sse_event_size=MOST_EVENT_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def root_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException, server: str) -> str:
    """A clause that says what went wrong."""
    match error := root_cause(error):
        case oauth.AuthorizationRequiredError():
            return f"it needs a login. Run `vamp mcp login {shlex.quote(server)}`"
        case oauth.PreRegistrationRequiredError(issuer=issuer):
            return f"it takes only registered clients. Register one at {issuer} and add it to mcp.json as `oauth`"
        case ConnectionClosedError(__cause__=BaseException() as cause):
            return describe(cause, server)
        case ConnectionClosedError():
            return "it closed the connection"
        case httpx2.HTTPStatusError(response=response):
            return f"it answered HTTP {response.status_code}"
        case httpx2.RequestError():
            return f"the connection failed ({str(error) or type(error).__name__})"
        case ValidationError():
            fault = error.errors()[0]
            return f"{'.'.join(map(str, fault['loc']))} in its {error.title}: {fault['msg']}"
        case MCPError(error=data):
            return data.message.rstrip(".")
    return str(error).rstrip(".") or type(error).__name__
