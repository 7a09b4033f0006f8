"""The connections under LiteLLM. Its own would follow the service's environment, not the shell's that a call is for."""

import asyncio
import os
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from vamp.activities.models.inputs import Env
from vamp.protocol.errors import UsageError

END_SECONDS = 0.05
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=120)
_FINISH = re.compile(rb'"(finish_reason|finishReason)"\s*:\s*"(\w+)"')
_LONGEST_FINISH = 80


@dataclass
class Line:
    """One call's use of the network."""

    env: Env = field(repr=False)
    verify: bool | str = True  # as LiteLLM's `ssl_verify`
    proxy: str = ""  # the one in use, as errors name it
    # The provider's own word for why the reply ended, by its field. LiteLLM reports many failures as `stop`.
    finishes: dict[str, str] = field(default_factory=dict)
    refused: bool = False  # LiteLLM then asks again by itself, if it was for the reasoning, without any
    bodies: list[httpx.AsyncByteStream] = field(default_factory=list)


_line = ContextVar[Line]("line")


class Network(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._pools: dict[tuple[str, ssl.SSLContext], httpx.AsyncHTTPTransport] = {}

    @asynccontextmanager
    async def line(self, line: Line) -> AsyncGenerator[None]:
        """Requests made within go by it. Whatever is still open at the end is closed, so that no reply runs on."""
        try:
            with _line.set(line), _network.set(self):
                yield
        finally:
            for body in line.bodies:
                await body.aclose()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        line = _line.get()
        variable, proxy = proxy_for(request.url, line.env)
        line.proxy = f"the proxy {re.sub(r'(?<=://).*@', '', proxy)} ({variable})" if proxy else ""
        request.headers["accept-encoding"] = "identity"
        response = await self._pool(proxy, certificates(line.env, line.verify), line).handle_async_request(request)
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Watched(response.stream, line)
        line.refused |= response.status_code == 400
        line.bodies.append(response.stream)
        return response

    async def aclose(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].aclose()

    def _pool(self, proxy: str, trusted: ssl.SSLContext, line: Line) -> httpx.AsyncHTTPTransport:
        if (proxy, trusted) not in self._pools:
            try:
                self._pools[proxy, trusted] = httpx.AsyncHTTPTransport(trusted, proxy=proxy or None, limits=_LIMITS)
            except ValueError, httpx.InvalidURL:
                raise UsageError(f"Cannot use {line.proxy}: it must be an http, https or socks5 address.") from None
        return self._pools[proxy, trusted]


_network = ContextVar[Network]("network")


class CurrentNetwork(httpx.AsyncBaseTransport):
    """For clients that LiteLLM keeps between calls."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await _network.get().handle_async_request(request)


class _Watched(httpx.AsyncByteStream):
    def __init__(self, body: httpx.AsyncByteStream, line: Line) -> None:
        self._body, self._line = body, line

    async def __aiter__(self) -> AsyncIterator[bytes]:
        tail, pieces = b"", aiter(self._body)
        async for piece in pieces:
            for name, word in _FINISH.findall(tail + piece):
                self._line.finishes[name.decode()] = word.decode()
            tail = (tail + piece)[-_LONGEST_FINISH:]
            if tail.rstrip().endswith(b"data: [DONE]"):  # LiteLLM reads no further, which would cost the connection
                with suppress(TimeoutError, httpx.TransportError):
                    async with asyncio.timeout(END_SECONDS):
                        await anext(pieces, None)
            yield piece

    async def aclose(self) -> None:
        await self._body.aclose()


def proxy_for(url: httpx.URL, env: Env) -> tuple[str, str]:
    """The variable and its address, as curl picks them. Both are empty for a direct connection."""
    names = (f"{url.scheme}_proxy", f"{url.scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    variable = next((name for name in names if env.get(name, "").strip()), "")
    exempt = {"no": env.get("no_proxy") or env.get("NO_PROXY", "")}
    if not variable or proxy_bypass_environment(url.netloc.decode(), exempt):
        return "", ""
    address = env[variable].strip()
    return variable, address if "://" in address else f"http://{address}"


def certificates(env: Env, verify: bool | str = True) -> ssl.SSLContext:
    return _certificates(verify and (verify if isinstance(verify, str) else _named_in(env) or True))


def _named_in(env: Env) -> str | None:
    return env.get("SSL_CERT_FILE") or env.get("SSL_CERT_DIR")


@cache
def _certificates(source: bool | str) -> ssl.SSLContext:
    if isinstance(source, bool):
        return httpx.create_ssl_context(source, trust_env=False)
    try:
        if os.path.isdir(source):
            return ssl.create_default_context(capath=source)
        return ssl.create_default_context(cafile=source)
    except OSError as error:
        raise UsageError(f"Cannot read the certificates in {source}: {error.strerror}.") from None
