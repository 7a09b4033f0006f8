"""Keeps the secrets of a workspace's credential files out of what commands print."""

import asyncio
import json
import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice
from pathlib import Path

from vamp.activities.base.credentials import is_credential_file, is_credential_name
from vamp.activities.base.site import Site
from vamp.activities.sandbox.paths import is_secret
from vamp.settings.userfiles import Stamp, stamp

MOST_NAMES = 100_000  # of files and folders looked at, the shallowest first
MOST_FILES = 200  # .env files first: a project may have thousands of keys for its tests
MOST_BYTES = 256 << 10  # of one file
MOST_SECRETS = 500  # of one file
LONGEST_VALUE = 8192
SKIPPED = {".git", "node_modules", "site-packages", "__pycache__"}

_NAME = re.compile(r"""(?<![\w.-])([\w.-]++)(?:["']?[ \t]*+[=:]|(?<=password)[ \t])[ \t]*+""")
_VALUE = re.compile(r"""\"((?:\\.|[^"\\])*+)"|'([^']*+)'|([^\s{\[](?:(?![ \t]#)[^\n])*+)""")
_PLACE = re.compile(r"(?i)_(UR[LI]|HOST|DOMAIN|PATH|FILE|DIR)$")  # AUTH_URL is no secret, and is printed all day
_URL_PASSWORD = re.compile(r"://[^/\s:@]*+(:([^/\s]+)@)")
_RANDOM = re.compile(r"(?<![A-Za-z\d+/])(?=[A-Za-z\d+/]*?[A-Za-z]\d+[A-Za-z]+\d)[A-Za-z\d+/]{20,}")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*")
_ORDINARY = re.compile(r".{,7}|[a-z]{,12}")  # such as `postgres`, which is withheld only where it is set

Secret = tuple[bytes, bytes]  # as printed, and with stars for its secret part


class Mask:
    """Stars take the place of each byte, so that offsets into the output stay true."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        self._secrets = sorted(secrets, key=lambda secret: (-len(secret[0]), secret))
        self._in_order = sorted(text for text, _ in self._secrets)
        self.longest = max(map(len, self._in_order), default=0)

    def __call__(self, data: bytes) -> bytes:
        for text, starred in self._secrets:
            data = data.replace(text, starred)
        return data

    def unfinished(self, data: bytes) -> int:
        """How many of the last bytes may yet turn out to start a secret."""
        for start in range(data.rfind(b"\n") + 1, len(data)):
            place = bisect_left(self._in_order, end := data[start:])
            if any(text.startswith(end) and text != end for text in self._in_order[place : place + 2]):
                return len(end)
        return 0


class Secrets:
    """What it has seen stays withheld, so that moving a file uncovers nothing."""

    def __init__(self) -> None:
        self._searches: dict[tuple[str, str], tuple[str, asyncio.Future[list[str]]]] = {}
        self._stamps: dict[tuple[str, str], Stamp] = {}
        self._found: dict[str, dict[str, frozenset[Secret]]] = defaultdict(dict)  # by folder, then by file

    async def mask(self, site: Site, turn: str, shown: Sequence[str] = ()) -> Mask:
        """For all files but those named in `shown`, which the gate has let the command read."""
        names = [name for name in map(os.path.basename, shown) if name.startswith(".") or is_credential_file(name)]
        withheld = []
        for folder in map(str, site.folders):
            found = self._found[folder]
            for file in {*await self._search(site.session, turn, folder), *_credential_files(folder, 0), *found}:
                if (version := stamp(file)) != self._stamps.get((folder, file)) or file not in found:
                    secrets = await asyncio.to_thread(_read, site, file)
                    found[file], self._stamps[folder, file] = found.get(file, frozenset()) | secrets, version
                if not any(fnmatchcase(os.path.basename(file), name) for name in names):
                    withheld.append(found[file])
        return _mask(frozenset(withheld))

    def _search(self, id: str, turn: str, folder: str) -> asyncio.Future[list[str]]:
        """Once a turn."""
        key = id, folder
        if key not in self._searches or self._searches[key][0] != turn:
            self._searches[key] = turn, asyncio.create_task(asyncio.to_thread(_credential_files, folder, MOST_NAMES))
        return asyncio.shield(self._searches[key][1])


def secrets_in(text: str) -> Iterator[tuple[str, str]]:
    """Each as a command would print it, and the part of that to withhold."""
    text = _CERTIFICATE.sub("", text).replace("\r", "")
    names = (name for name in _NAME.finditer(text) if is_credential_name(name[1]) and not _PLACE.search(name[1]))
    for name in islice(names, MOST_SECRETS):
        written = _VALUE.match(text, name.end(), name.end() + LONGEST_VALUE)
        value = "".join(written.groups("")).strip() if written else ""
        if not written or not value or value.startswith("${"):
            continue
        if _ORDINARY.fullmatch(value):
            yield from ((each, value) for each in (name[0] + written[0].rstrip(), f"{name[1]}={value}"))
        else:
            yield from ((line, line) for line in re.split(r"\n|\\n", value) if not _ORDINARY.fullmatch(line))
    for framed, password in _URL_PASSWORD.findall(text):
        yield framed if _ORDINARY.fullmatch(password) else password, password
    yield from ((run, run) for run in _RANDOM.findall(text.replace("\\n", "\n")))


def _read(site: Site, file: str) -> frozenset[Secret]:
    text = ""
    with suppress(OSError, UnicodeError):
        if os.path.isfile(file) and not is_secret(site, Path(file).resolve()):
            with open(file, "rb") as opened:
                content = opened.read(MOST_BYTES)
            text = content.decode(json.detect_encoding(content), "surrogateescape")
    secrets = []
    for pair in list(dict.fromkeys(secrets_in(text)))[:MOST_SECRETS]:
        printed, part = (each.encode(errors="surrogateescape") for each in pair)
        before, _, after = printed.rpartition(part)
        secrets.append((printed, before + b"*" * len(part) + after))
    return frozenset(secrets)


def _credential_files(root: str, most: int) -> list[str]:
    """Ignore files don't count here, since they name the very files that are wanted."""
    files, folders = list[str](), [root]
    for folder in folders:
        inner, found, count = _listing(folder, stamp(folder))
        folders += inner
        files += found
        if (most := most - count) <= 0:
            break
    return sorted(files, key=lambda file: ".env" not in os.path.basename(file))[:MOST_FILES]


@lru_cache(MOST_NAMES // 4)
def _listing(folder: str, _: Stamp) -> tuple[list[str], list[str], int]:
    """Its folders, its credential files, and how many names it holds."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return [], [], 0
    inner = [each.path for each in entries if each.is_dir(follow_symlinks=False) and each.name not in SKIPPED]
    return inner, [each.path for each in entries if is_credential_file(each.name)], len(entries)


@lru_cache(64)
def _mask(files: frozenset[frozenset[Secret]]) -> Mask:
    return Mask(frozenset().union(*files))
