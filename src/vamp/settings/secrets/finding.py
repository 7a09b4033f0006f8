"""Finds the secrets of a folder's credential files, and of an environment."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from vamp.settings.secrets.mask import Secret, starred
from vamp.settings.secrets.names import is_credential_file, is_credential_name, is_harmless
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


def secrets_of_file(file: str) -> frozenset[Secret]:
    text = ""
    with suppress(OSError, UnicodeError):
        if os.path.isfile(file):
            with open(file, "rb") as opened:
                content = opened.read(MOST_BYTES)
            text = content.decode(json.detect_encoding(content), "surrogateescape")
    return frozenset(starred(*pair) for pair in list(dict.fromkeys(secrets_in(text)))[:MOST_SECRETS])


def keys_in(env: Mapping[str, str], named: Collection[str | None] = ()) -> Iterator[str]:
    """The values of the variables that are `named`, or that look like credentials, and the passwords in URLs."""
    for name, value in env.items():
        if name in named or _holds_key(name, value):
            yield value
        if "@" in value:
            yield from (password for _, password in _URL_PASSWORD.findall(value))


def secrets_of_keys(keys: Iterable[str]) -> frozenset[Secret]:
    """A placeholder such as `ollama` is none."""
    return frozenset(starred(key, key) for key in map(str.strip, keys) if not _ORDINARY.fullmatch(key))


@lru_cache(1024)
def _holds_key(name: str, value: str) -> bool:
    return is_credential_name(name) and not (is_harmless(name, value) or name == "PWD" or os.path.exists(value))


def credential_files(root: str, most: int) -> list[str]:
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
