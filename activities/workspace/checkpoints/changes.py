"""What checkpoints record."""

import hashlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vamp.activities.workspace.files.disk import open_file

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"

Version = str | None  # git's mode and object id, with a space between; None where there is no file


class Change(NamedTuple):
    path: str  # absolute
    before: Version
    after: Version

    def reversed(self) -> Change:
        return Change(self.path, self.after, self.before)


def mode_of(version: str) -> str:
    return version.partition(" ")[0]


def object_of(version: str) -> str:
    return version.partition(" ")[2]


def version_of(mode: str, content: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False)
    return f"{mode} {digest.hexdigest()}"


def on_disk(path: Path) -> tuple[Version, bytes]:
    """A folder counts as no file, and so does whatever lies behind a symlink on the way."""
    try:
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode) or os.path.realpath(path.parent) != str(path.parent):
            return None, b""
        if stat.S_ISLNK(mode):
            target = os.fsencode(os.readlink(path))
            return version_of(LINK, target), target
        with open_file(path) as file:
            content = file.read()
        return version_of(EXECUTABLE if mode & stat.S_IXUSR else FILE, content), content
    except FileNotFoundError, NotADirectoryError:
        return None, b""


def by_file(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """Each file's changes in order. Two become one unless somebody else changed the file between them."""
    chains: dict[str, list[Change]] = {}
    for change in changes:
        chain = chains.setdefault(change.path, [])
        if chain and chain[-1].after == change.before:
            change = chain.pop()._replace(after=change.after)
        if change.before != change.after:
            chain.append(change)
    return {path: chain for path, chain in sorted(chains.items()) if chain}


def is_under(path: str, places: set[str]) -> bool:
    """Whether the path or a folder above it is among `places`."""
    while path and path not in places:
        path = path.rpartition("/")[0]
    return bool(path)
