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
from pathlib import Path

from vamp.activities.gate.credentials import is_credential_file, is_credential_name
from vamp.activities.sandbox.paths import is_secret
from vamp.activities.session import Session
from vamp.activities.warm import Resource
from vamp.store.home import Home
from vamp.store.userfiles import Stamp, stamp

MOST_NAMES = 100_000  # of files and folders looked at, the shallowest first
MOST_FILES = 200  # .env files first: a project may have thousands of keys for its tests
MOST_BYTES = 256 << 10  # of one file
MOST_SECRETS = 500  # of one file
SKIPPED = {".git", "node_modules", "site-packages", "__pycache__"}

_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]++)(?:["']?[ \t]*+[=:]|(?<=password)[ \t])[ \t]*+"""
    r"""(?:"((?:\\.|[^"\\])*+)"|'([^']*+)'|([^\s{\[](?:(?![ \t]#)[^\n])*+))"""
)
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


class Secrets(Resource):
    """What it has seen stays withheld, so that moving a file uncovers nothing."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._searches: dict[tuple[str, str], tuple[str, asyncio.Future[list[str]]]] = {}
        self._stamps: dict[tuple[str, str], Stamp] = {}
        self._found: dict[str, dict[str, frozenset[Secret]]] = defaultdict(dict)  # by folder, then by file

    async def mask(self, session: Session, shown: Sequence[str] = ()) -> Mask:
        """For all files but those named in `shown`, which the gate has let the command read."""
        names = [os.path.basename(name) for name in shown]
        withheld = []
        for folder in (session.options.cwd, *session.options.add_dirs):
            found = self._found[folder]
            for file in {*await self._search(session, folder), *_at_top(folder, stamp(folder)), *found}:
                if (version := stamp(file)) != self._stamps.get((folder, file)) or file not in found:
                    secrets = await asyncio.to_thread(_read, session, file)
                    found[file], self._stamps[folder, file] = found.get(file, frozenset()) | secrets, version
                if not any(fnmatchcase(os.path.basename(file), name) for name in names):
                    withheld.append(found[file])
        return _mask(frozenset(withheld))

    def _search(self, session: Session, folder: str) -> asyncio.Future[list[str]]:
        """Once a turn."""
        key, turn = (session.id, folder), session.state.turn.id if session.state.turn else ""
        if key not in self._searches or self._searches[key][0] != turn:
            self._searches[key] = turn, asyncio.create_task(asyncio.to_thread(_credential_files, folder, MOST_NAMES))
        return asyncio.shield(self._searches[key][1])


def secrets_in(text: str) -> Iterator[tuple[str, str]]:
    """Each as a command would print it, and the part of that to withhold."""
    text = _CERTIFICATE.sub("", text).replace("\r", "")
    for setting in _SETTING.finditer(text):
        value = (setting[2] or setting[3] or setting[4] or "").strip()
        if is_credential_name(setting[1]) and not value.startswith("${"):
            if not _ORDINARY.fullmatch(value):
                yield from ((line, line) for line in re.split(r"\n|\\n", value) if not _ORDINARY.fullmatch(line))
            elif value:
                yield from ((each, value) for each in (setting[0].rstrip(), f"{setting[1]}={value}"))
    for framed, password in _URL_PASSWORD.findall(text):
        yield framed if _ORDINARY.fullmatch(password) else password, password
    yield from ((run, run) for run in _RANDOM.findall(text.replace("\\n", "\n")))


def _read(session: Session, file: str) -> frozenset[Secret]:
    text = ""
    with suppress(OSError, UnicodeError):
        if os.path.isfile(file) and not is_secret(session, Path(file).resolve()):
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
    files, folders = [], [root]
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                most -= 1
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] * (entry.name not in SKIPPED)
                elif is_credential_file(entry.name):
                    files.append(entry.path)
        if most <= 0:
            break
    return sorted(files, key=lambda file: ".env" not in os.path.basename(file))[:MOST_FILES]


@lru_cache(64)
def _at_top(folder: str, _: Stamp) -> list[str]:
    return _credential_files(folder, 0)


@lru_cache(64)
def _mask(files: frozenset[frozenset[Secret]]) -> Mask:
    return Mask(frozenset().union(*files))
