"""Folders that a tool can make again, which checkpoints skip."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

NAMES = frozenset(
    {
        *(
            "node_modules",
            "bower_components",
            ".pnpm-store",
            ".next",
            ".nuxt",
            ".svelte-kit",
            ".turbo",
            ".parcel-cache",
        ),
        *("__pycache__", "__pypackages__", ".tox", ".nox", ".gradle", ".dart_tool", ".stack-work", ".zig-cache"),
    }
)
MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta")
# People keep files of their own under these names too, so only what is over the limits is skipped there.
LIKELY = frozenset({"build", "_build", ".build", "dist", "target", "obj", "vendor", "Pods", "DerivedData"})


def is_rebuildable(folder: str) -> bool:
    return os.path.basename(folder) in NAMES or any(os.path.lexists(f"{folder}/{name}") for name in MARKERS)


def is_in_build_folder(folder: str, root: str) -> bool:
    while len(folder) > len(root):
        if os.path.basename(folder) in LIKELY or is_rebuildable(folder):
            return True
        folder = os.path.dirname(folder)
    return False


def is_cache(path: str) -> bool:
    """Nobody needs to hear that one of these has changed."""
    return "cache" in os.path.basename(path)


def changed_during(path: str, periods: Sequence[tuple[int, int]]) -> bool:
    """Walks all of it, which is too slow for a snapshot but not for an undo."""
    return any(start <= time <= end for time in _change_times(path) for start, end in periods)


def _change_times(path: str) -> Iterator[int]:
    with suppress(OSError):
        yield os.lstat(path).st_ctime_ns
    for folder, folders, files in os.walk(path):
        for name in (*folders, *files):
            with suppress(OSError):
                yield os.lstat(f"{folder}/{name}").st_ctime_ns
