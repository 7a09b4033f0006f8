"""Turns a URL into pages of text."""

import asyncio
import codecs
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from yarl import URL

from vamp.activities.base.results import ToolError
from vamp.activities.tools.web.fetch import MOST_BYTES, Response, get

MOST_SECONDS = 45
MOST_REDIRECTS = 10
MOST_URL = 8000
MOST_KEPT = 20_000_000  # characters, over all sessions
PAGE = 20_000  # characters
ERROR_EXCERPT = 1000


@dataclass(frozen=True)
class Document:
    url: URL
    pages: list[str]


class Documents:
    """The long documents read last, so that their later pages need no request and fit the first."""

    def __init__(self) -> None:
        self.kept: dict[tuple[str, URL], Document] = {}

    def keep(self, session: str, url: URL, document: Document) -> None:
        self.kept.pop((session, url), None)
        if len(document.pages) > 1:
            self.kept[session, url] = document
        while sum(len(each.pages) for each in self.kept.values()) * PAGE > MOST_KEPT:
            del self.kept[next(iter(self.kept))]


def parse_url(text: str, base: URL | None = None) -> URL:
    text = text.strip()
    try:
        url = base.join(URL(text)) if base else URL(text if "://" in text else f"https://{text}")
        valid = url.scheme in ("http", "https") and url.host and url.port and len(text) <= MOST_URL
    except ValueError:
        valid = False
    if not valid:
        raise ToolError(f"{text[:200]!r} is not an http or https URL of at most {MOST_URL} characters.")
    if url.user is not None or url.password is not None:
        raise ToolError("A URL with a user name or password in it is not read.")
    return url.with_fragment(None)


def host_of(url: URL) -> str:
    """In ASCII, so that a look-alike letter shows."""
    return (url.raw_host or "").rstrip(".")


async def read(
    url: URL, *, private: bool, follows: Callable[[URL], bool], proxy: Callable[[URL], str | None]
) -> Document:
    try:
        async with asyncio.timeout(MOST_SECONDS):
            for _ in range(MOST_REDIRECTS + 1):
                response = await get(url, private=private, proxy=proxy(url))
                if response.location is None:
                    return await _document(url, response)
                target = parse_url(response.location, url)
                if not follows(target):
                    raise ToolError(f"{url} redirects to {target}\nTo go there, call web_read with that URL.")
                url = target
    except TimeoutError:
        raise ToolError(f"Reading {url} took over {MOST_SECONDS} seconds.") from None
    raise ToolError(f"{url} redirects more than {MOST_REDIRECTS} times.")


async def _document(url: URL, response: Response) -> Document:
    text = await _main_text(url, response) if "html" in response.media_type else _decode(url, response)
    if response.status >= 400:
        raise ToolError(f"{url} answered HTTP {response.status}.\n{text[:ERROR_EXCERPT]}".strip())
    if response.cut:
        text += f"\n\n[Only the first {MOST_BYTES >> 20} MB were read.]"
    return Document(url, paginate(text if text.strip() else "[The page has no text. It may need JavaScript.]"))


def _decode(url: URL, response: Response) -> str:
    text = response.body.decode(json.detect_encoding(response.body), "replace")
    if response.charset and not response.body.startswith(codecs.BOM_UTF8):
        with suppress(LookupError, UnicodeError):
            text = response.body.decode(response.charset, "replace")
    if "\0" in text or ("\ufffd" in text and response.media_type.endswith("octet-stream")):
        raise ToolError(f"{url} is not text. Download it with a command if you need it.")
    return text


async def _main_text(url: URL, response: Response) -> str:
    command = [sys.executable, "-PWignore", "-m", f"{__package__}.extract", str(url), response.charset or ""]
    process = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE
    )
    try:
        text, _ = await process.communicate(response.body)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise ToolError(f"The HTML of {url} could not be parsed.")
    return text.decode()


def paginate(text: str, size: int = PAGE) -> list[str]:
    """Cuts at the end of a line, where the second half of a page has one."""
    pages, start = [], 0
    while len(text) - start > size:
        end = text.rfind("\n", start + size // 2, start + size) + 1 or start + size
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]
