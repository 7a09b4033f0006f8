"""Decides what a snapshot leaves out."""

import os
import stat
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import is_under
from vamp.activities.workspace.files.disk import MOST_EDIT_BYTES


@dataclass(frozen=True)
class Limits:
    file_bytes: int = MOST_EDIT_BYTES
    files: int = 75_000
    new_bytes: int = 1_000_000_000  # of the files that one snapshot adds

    def __str__(self) -> str:
        return f"{self.file_bytes // 10**6:,} MB a file, {self.files:,} files, {self.new_bytes // 10**6:,} MB at once"


def sort_out(
    root: Path, changed: dict[str, bool], held: int, limits: Limits
) -> tuple[list[str], list[str], list[str], set[str]]:
    """The files to store, to drop and that are left out, and the folders left out. `changed` says which are new."""
    crowded = _heaviest(
        {name: 1 for name, new in changed.items() if new}, max(limits.files - held, limits.files // 100)
    )
    sizes, gone, left_out = {}, [], []
    for name, new in changed.items():
        if new and is_under(name, crowded):
            continue
        if (size := _size(path := f"{root}/{name}")) is not None:
            if size <= limits.file_bytes and (os.access(path, os.R_OK) or os.path.islink(path)):
                sizes[name] = size
                continue
            left_out.append(name)
        if not new:
            gone.append(name)
    crowded |= _heaviest({name: size for name, size in sizes.items() if changed[name]}, limits.new_bytes)
    kept = [name for name in sizes if not (changed[name] and is_under(name, crowded))]
    files = crowded & changed.keys()
    return kept, gone, [*left_out, *files], crowded - files


def _size(path: str) -> int | None:
    """None for what git cannot hold."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else None


def _heaviest(weights: dict[str, int], room: int) -> set[str]:
    """A few folders or files without which the rest fits, as deep in the tree as can be."""
    excess, places = sum(weights.values()) - room, set[str]()
    if excess <= 0:
        return places
    groups: dict[str, dict[str, int]] = {}
    for name, weight in weights.items():
        top, _, rest = name.partition("/")
        groups.setdefault(top, {})[rest] = weight
    for top, weight in Counter({top: sum(group.values()) for top, group in groups.items()}).most_common():
        if excess <= 0:
            break
        inner = set() if "" in groups[top] or weight <= excess else _heaviest(groups[top], weight - excess)
        places.add(f"{top}/{inner.pop()}" if len(inner) == 1 else top)
        excess -= weight
    return places
