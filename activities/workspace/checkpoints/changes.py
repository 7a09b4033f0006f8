"""What checkpoints record: the version of a path before, and after."""

import hashlib
import os
import stat
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from vamp.activities.workspace.files.disk import open_file

type Version = str | None
"""One of these, or None where there is nothing:

0644 OBJECT     a file, with its permissions
100644 OBJECT   a file as git knows it, executable or not; worktrees and the records of 0.1.0 have these
120000 OBJECT   a symlink
d0755           a folder
unkept:STAMP    a file or folder that is over the limits
rebuildable     a file or folder that a tool can make again
"""

GIT_FILE, GIT_EXECUTABLE, LINK = "100644", "100755", "120000"
UNKEPT, REBUILDABLE = "unkept", "rebuildable"


class Change(NamedTuple):
    path: str  # absolute
    before: Version
    after: Version

    def reversed(self) -> Change:
        return Change(self.path, self.after, self.before)


def mode_of(version: Version) -> str:
    return (version or "").partition(" ")[0]


def object_of(version: Version) -> str:
    """Empty if it has no content."""
    return (version or "").partition(" ")[2]


def bits_of(version: Version) -> int:
    return int(mode_of(version)[-4:], 8)


def is_folder(version: Version) -> bool:
    return (version or "").startswith("d")


def is_kept(version: Version) -> bool:
    return not (version or "").startswith((UNKEPT, REBUILDABLE))


def mode_from(status: os.stat_result) -> str:
    """For a folder, this is the whole version."""
    if stat.S_ISLNK(status.st_mode):
        return LINK
    return f"{'d' * stat.S_ISDIR(status.st_mode)}{stat.S_IMODE(status.st_mode):04o}"


def header(size: int) -> bytes:
    """What git puts before a file's content, to name it and to store it."""
    return b"blob %d\0" % size


def name_of(content: bytes) -> str:
    return hashlib.sha1(header(len(content)) + content, usedforsecurity=False).hexdigest()


def status_of(path: str) -> os.stat_result | None:
    """What lies behind a symlink on the way is not there."""
    try:
        status = os.lstat(path)
    except FileNotFoundError, NotADirectoryError:
        return None
    return status if os.path.realpath(folder := os.path.dirname(path)) == folder else None


def on_disk(path: str) -> Version:
    if not (status := status_of(path)):
        return None
    if stat.S_ISDIR(status.st_mode):
        return mode_from(status)
    if stat.S_ISLNK(status.st_mode):
        return f"{LINK} {name_of(os.readlink(os.fsencode(path)))}"
    with open_file(Path(path)) as file:
        digest = hashlib.sha1(header(status.st_size), usedforsecurity=False)
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return f"{mode_from(status)} {digest.hexdigest()}"


def by_file(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """Each path's changes in order. Two become one unless somebody else changed it between them."""
    chains: dict[str, list[Change]] = {}
    for change in changes:
        chain = chains.setdefault(change.path, [])
        if chain and chain[-1].after == change.before:
            change = chain.pop()._replace(after=change.after)
        if change.before != change.after:
            chain.append(change)
    return {path: chain for path, chain in sorted(chains.items()) if chain}


def backwards(changes: Iterable[Change]) -> list[Change]:
    return [change.reversed() for change in changes][::-1]


def place_of(path: str, places: Container[str]) -> str:
    """The nearest of `places` that is the path or a folder above it. Empty if there is none."""
    while path and path not in places:
        path = path.rpartition("/")[0]
    return path


def is_under(path: str, places: Container[str]) -> bool:
    return bool(place_of(path, places))
