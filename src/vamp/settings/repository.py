"""Finds a folder's git data by reading it: starting git would cost more than a whole step."""

import os
from pathlib import Path


def git_entry(folder: Path) -> Path | None:
    """The nearest `.git`, which is a file in a worktree or a submodule."""
    return next((each / ".git" for each in (folder, *folder.parents) if os.path.lexists(f"{each}/.git")), None)


def git_dir(entry: Path) -> Path | None:
    """Where a `.git` says that its data is."""
    return entry if entry.is_dir() else pointer(entry, "gitdir:")


def pointer(file: Path, prefix: str = "") -> Path | None:
    """The path on a file's first line."""
    if not file.is_file():
        return None
    try:
        with file.open("rb") as opened:
            return (file.parent / os.fsdecode(opened.readline(4096)).removeprefix(prefix).strip()).resolve()
    except OSError, ValueError:
        return None
