"""Where a folder's git data is, and which parts of it make git run programs."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vamp.settings.home import data_dir
from vamp.settings.repository import git_dir, git_entry, pointer

# Hooks and settings run programs. The others tell git where to look for hooks and settings.
CONTROLS = ("hooks", "config", "config.worktree", "commondir", "gitdir")


def git_folder(entry: Path) -> Path | None:
    """The repository that a `.git` belongs to. A command can write a `.git` file, so its word is not enough."""
    if entry.is_symlink():
        return None
    if entry.is_dir():
        return entry
    if not (target := git_dir(entry)):
        return None
    if target.parent.name == "worktrees" and pointer(target / "gitdir") == entry:
        return target.parent.parent
    if any(target.is_relative_to(each / ".git/modules") for each in entry.parents):
        return target
    return target if _is_kept_apart(target, entry.parent) else None


def controls(folder: str) -> Iterator[str]:
    """Those of a repository, its worktrees and its submodules, whether or not they exist."""
    yield from (f"{folder}/{name}" for name in CONTROLS)
    for inner in (*_repositories(f"{folder}/worktrees"), *_repositories(f"{folder}/modules")):
        yield from controls(inner)


def remove_redirection(folder: Path) -> None:
    """A `commondir` would make git take its hooks and settings from elsewhere. Only a worktree's data rightly has one,
    and no mount can keep a file from being made."""
    if (entry := git_entry(folder)) and (repository := git_folder(entry)):
        with suppress(OSError):
            (repository / "commondir").unlink()


def _is_kept_apart(data: Path, checkout: Path) -> bool:
    """As by --separate-git-dir. Such data belongs to no other checkout, and no command can have made it."""
    if data.name == ".git" or data.is_relative_to(checkout) or data.is_relative_to(data_dir().resolve() / "scratch"):
        return False
    with suppress(OSError):
        config = (data / "config").read_text(errors="replace")
        named = re.search(r"(?mi)^\s*worktree\s*=\s*(.+)", config)
        mine = (data / named[1].strip()).resolve() == checkout if named else re.search(r"(?mi)^\s*bare = false", config)
        return bool(mine) and (data / "objects").is_dir()
    return False


def _repositories(folder: str) -> Iterator[str]:
    if os.path.isdir(folder) and not os.path.islink(folder):
        for name in sorted(os.listdir(folder)):
            inner = f"{folder}/{name}"
            if not os.path.islink(inner):
                yield from [inner] if os.path.exists(f"{inner}/HEAD") else _repositories(inner)
