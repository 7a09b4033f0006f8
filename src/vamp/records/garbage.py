"""Finds and removes the files that can be made again, or that nothing reads any more. It needs no service."""

import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from vamp.protocol.listings import UNFINISHED
from vamp.records.sessions import list_sessions
from vamp.settings.home import Home, cache_dir, data_dir

DAY = 86_400
JOB_DAYS = 7  # after its end: the model may still ask for its output
TEMP_DAYS = 31  # after a session's last command: longer than any job
CACHE_DAYS = 90  # after a project's last command
DOWNLOAD_DAYS = 7
DATABASE_DAYS = 30


def sweep(home: Home, *, dry_run: bool = False) -> tuple[dict[str, int], list[Path]]:
    """Gives the bytes freed, by kind, and what could not be removed."""
    freed, stuck = {}, []
    for kind, paths in garbage(home).items():
        if paths:
            size, left = size_of(paths), [] if dry_run else remove(paths)
            freed[kind] = size - size_of(left)
            stuck += left
    return freed, stuck


def garbage(home: Home) -> dict[str, list[Path]]:
    """By kind."""
    scratch, downloads = data_dir().resolve() / "scratch", cache_dir() / "downloads"
    old_sessions = [each.name for each in scratch.glob("temp/*") if _is_older(each, TEMP_DAYS)]
    old_projects = [each.name for each in scratch.glob("caches/*") if not each.suffix and _is_older(each, CACHE_DAYS)]
    unused = all(_is_older(each, DOWNLOAD_DAYS) for each in (downloads, *downloads.glob("*"), *downloads.glob("*/*")))
    return {
        "output of ended commands": list(_spools(home)),
        "temp folders": [each for name in old_sessions for each in scratch.glob(f"*/{name}")],
        "caches of sandboxes": [each for name in old_projects for each in scratch.glob(f"caches/{name}*")],
        "downloads": [downloads] if unused else [],
        "damaged databases": [
            each for each in home.root.glob("temporal/damaged-*.db") if _is_older(each, DATABASE_DAYS)
        ],
    }


def _spools(home: Home) -> Iterator[Path]:
    """A command is done with once its session has recorded something later, and has no turn.

    The time is taken before the status, so a turn that starts meanwhile loses nothing.
    """
    recorded = {file.stem: _changed(file) for file in home.sessions.glob("*.jsonl")}
    for summary in list_sessions(home):
        if summary["status"] in UNFINISHED:
            continue
        data = home.session_data(summary["id"])
        for spool in data.glob("sandboxes/*/spool"):
            tickets: dict[str, list[Path]] = {}
            for file in spool.glob("*.*"):
                tickets.setdefault(file.name.partition(".")[0], []).append(file)
            for id, files in tickets.items():
                end, job = spool / f"{id}.end", data / "journal" / f"job-{id[:8]}.place"
                if end not in files or _changed(end) >= recorded.get(summary["id"], 0):
                    continue
                if not job.exists() or _is_older(end, JOB_DAYS):
                    yield from [job] if job.exists() else []
                    yield from sorted(files, key=lambda file: file.suffix != ".run")  # or it would look unfinished


def size_of(paths: Iterable[Path]) -> int:
    """The bytes that removing them would free."""
    size = 0
    for path in paths:
        folders = path.walk() if path.is_dir(follow_symlinks=False) else []
        for each in (path, *(folder / name for folder, _, names in folders for name in names)):
            with suppress(OSError):
                status = each.lstat()
                size += status.st_size if stat.S_ISREG(status.st_mode) and status.st_nlink == 1 else 0
    return size


def remove(paths: Iterable[Path]) -> list[Path]:
    """Gives those that are still there."""
    left = []
    for path in paths:
        with suppress(OSError):
            if path.is_dir(follow_symlinks=False):
                _unlock(path)
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()
        left += [path] if os.path.lexists(path) else []
    return left


def _unlock(top: Path) -> None:
    """Go's module cache, and an overlay's work folder, are made without the right to write."""
    for folder, folders, _ in top.walk():
        for name in folders:
            with suppress(OSError, NotImplementedError):
                (folder / name).chmod(0o700, follow_symlinks=False)


def _changed(path: Path) -> float:
    try:
        return path.lstat().st_mtime
    except OSError:
        return time.time()


def _is_older(path: Path, days: float) -> bool:
    return time.time() - _changed(path) > days * DAY
