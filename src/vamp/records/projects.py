"""Tells projects apart, wherever they are moved, by a random mark that each carries."""

import fcntl
import hashlib
import os
import re
import secrets
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vamp.settings.home import private_dir, write_private
from vamp.settings.repository import git_dir, git_entry, pointer

MARK_FILE = "vamp-project"  # in a repository's data, which a clone doesn't copy
MARK_ATTRIBUTE = "user.vamp.project"  # of a folder that is in no repository
_MARK = re.compile(rb"[0-9a-f]{32}")


@dataclass(frozen=True)
class Project:
    root: Path  # the main checkout of a repository, or else a folder
    data: Path | None = None  # the repository's

    @classmethod
    def at(cls, folder: Path) -> Project:
        entry = git_entry(folder := folder.resolve())
        # A repository of dotfiles doesn't make one project of all that is below it.
        if not entry or entry.parent == Path.home() or not (data := git_dir(entry)):
            return cls(folder)
        data = pointer(data / "commondir") or data.resolve()
        return cls(data.parent if data.name == ".git" else data, data)

    def file_in(self, store: Path, suffix: str, *, create: bool) -> Path:
        """Its file in a folder of the home. A project is marked only once it has something there."""
        by_path = store / f"{_digest(self.root)}{suffix}"  # as in 0.1.0, and for a project that cannot be marked
        if (mark := self._mark()) and not by_path.exists():
            return store / f"{mark}{suffix}"
        clone = store / f"{_digest(self.root, origin)}.clone" if (origin := self._origin()) else None
        if not (create or by_path.exists() or (clone and clone.exists())):
            return by_path
        lock = os.open(private_dir(store), os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._mark():
                # A fresh clone of the same repository, in the same place, is the same project.
                self._set_mark((clone and _read(clone)) or secrets.token_hex(16))
            if not (mark := self._mark()):
                return by_path
            if clone:
                write_private(clone, mark.encode())
            if not (file := store / f"{mark}{suffix}").exists():
                for each in ("-journal", ""):
                    with suppress(FileNotFoundError):
                        os.rename(f"{by_path}{each}", f"{file}{each}")
            return file
        finally:
            os.close(lock)

    def _mark(self) -> str | None:
        if self.data and (mark := _read(self.data / MARK_FILE)):
            return mark
        with suppress(OSError):
            if sys.platform == "linux":
                return _checked(os.getxattr(self.root, MARK_ATTRIBUTE))
            else:  # Python sets no attributes on macOS, where a folder's number and birth last through a move
                status = self.root.stat()
                return _digest(status.st_ino, status.st_birthtime).ljust(32, "0")
        return None

    def _set_mark(self, mark: str) -> None:
        with suppress(OSError):
            if self.data:
                write_private(self.data / MARK_FILE, mark.encode())
            elif sys.platform == "linux":
                os.setxattr(self.root, MARK_ATTRIBUTE, mark.encode())

    def _origin(self) -> str | None:
        if self.data and (config := self.data / "config").is_file():
            with suppress(OSError):
                match = re.search(rb'\[remote "origin"\][^[]*?\burl\s*=\s*(.+)', config.read_bytes())
                return os.fsdecode(match[1]) if match else None
        return None


def _read(file: Path) -> str | None:
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as opened:
                return _checked(opened.read(64))
    return None


def _checked(mark: bytes) -> str | None:
    return mark.decode() if _MARK.fullmatch(mark) else None


def _digest(*parts: object) -> str:
    return hashlib.sha256(os.fsencode("\0".join(map(str, parts)))).hexdigest()[:24]
