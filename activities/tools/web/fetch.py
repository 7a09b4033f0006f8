"""One GET, within limits, that connects to no private address unless it may."""

import asyncio
import socket
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from yarl import URL

from vamp import __version__
from vamp.activities.base.addresses import is_private_address
from vamp.activities.base.results import ToolError

MOST_BYTES = 10 << 20  # once decompressed
REDIRECTS = (301, 302, 303, 307, 308)
HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; vamp/{__version__})",
    "Accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5",
}
TEXT_SUFFIXES = ("json", "xml", "yaml", "toml", "javascript", "x-sh", "sql", "octet-stream")


class PrivateAddress(Exception):
    pass


@dataclass(frozen=True)
class Response:
    status: int
    media_type: str = ""
    charset: str | None = None
    body: bytes = b""
    cut: bool = False
    location: str | None = None


async def get(url: URL, *, private: bool, proxy: str | None) -> Response:
    refused: list[str] = []

    def checked_socket(info: aiohttp.AddrInfoType) -> socket.socket:
        # Judging the very address that is dialled leaves a name no moment in which to change its answer.
        if not private and is_private_address(info[4][0]):
            refused.append(info[4][0])
            raise PermissionError
        return socket.socket(*info[:3])

    if proxy:
        with suppress(OSError, UnicodeError):  # behind some proxies, public names resolve only there
            for *_, address in await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port):
                if is_private_address(str(address[0])):
                    raise PrivateAddress(address[0])
    connector = aiohttp.TCPConnector(socket_factory=None if proxy else checked_socket)
    try:
        async with (
            aiohttp.ClientSession(connector=connector, headers=HEADERS, max_field_size=1 << 16) as client,
            client.get(url, allow_redirects=False, proxy=proxy) as response,
        ):
            return await _read(response)
    except aiohttp.ClientHttpProxyError as error:  # its text has the proxy's password
        raise ToolError(f"Could not read {url}: the proxy answered {error.status} {error.message}.") from None
    except (aiohttp.ClientError, UnicodeError) as error:
        if refused:
            raise PrivateAddress(refused[0]) from None
        cause = "the URL or the proxy's is not valid" if isinstance(error, aiohttp.InvalidURL) else error
        raise ToolError(f"Could not read {url}: {cause}") from None


async def _read(response: aiohttp.ClientResponse) -> Response:
    if response.status in REDIRECTS and "Location" in response.headers:
        return Response(response.status, location=response.headers["Location"])
    media_type = response.content_type
    if not (media_type.startswith("text/") or media_type.endswith(TEXT_SUFFIXES)):
        raise ToolError(f"{response.url} is {media_type}, not text. Download it with a command if you need it.")
    body = bytearray()
    while len(body) <= MOST_BYTES and (piece := await response.content.read(1 << 16)):
        body += piece
    return Response(response.status, media_type, response.charset, bytes(body[:MOST_BYTES]), len(body) > MOST_BYTES)
