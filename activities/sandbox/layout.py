"""What one sandbox may see and change. It is fixed when the sandbox starts, so any change calls for another."""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.paths import hidden_paths, protected_paths
from vamp.activities.sandbox.repository import controls, git_folder
from vamp.settings.home import data_dir, private_dir
from vamp.settings.repository import git_entry

TEMP_SECONDS = 31 * 24 * 3600  # after a session's last command: longer than any job


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def scratch_root() -> Path:
    return _resolved(data_dir()) / "scratch"


def temp_folder(site: Site) -> Path:
    return scratch_root() / "temp" / site.session


def remove_old_temp_folders() -> None:
    for folder in scratch_root().glob("temp/*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > TEMP_SECONDS:
                shutil.rmtree(folder)


def work_folders(site: Site) -> list[Path]:
    """The workspace first. A folder inside another is not followed: a command could have made it a link."""
    named = [site.workspace, *filter(os.path.isdir, site.added)]
    outermost = [min((other for other in named if _within(folder, other)), key=str) for folder in named]
    return [outer.resolve() / folder.relative_to(outer) for folder, outer in zip(named, outermost, strict=True)]


def empty_file(site: Site) -> Path:
    """Stands in for a hidden file."""
    if not (file := site.home.run / "empty").exists():
        private_dir(file.parent)
        file.touch(0o600)
    return file


@dataclass(frozen=True)
class Layout:
    workspace: Path
    roots: tuple[Path, ...]  # the workspace, the added folders and their repositories
    writable: bool
    network: bool
    hidden: tuple[Path, ...]
    protected: tuple[str, ...]
    temp: Path
    cache: Path

    @classmethod
    def of(cls, site: Site, *, writable: bool, network: bool) -> Layout:
        folders = work_folders(site)
        entries = [entry for folder in folders if (entry := git_entry(folder))]
        repositories = [folder for entry in entries if (folder := git_folder(entry))]
        roots = dict.fromkeys((*folders, *repositories))
        for repository in repositories:
            with suppress(OSError):
                os.mkdir(f"{repository}/hooks")  # only what exists can be made read-only
        protected = (
            *map(str, protected_paths(site)),
            *(str(entry) for entry in entries if entry not in repositories),
            *(control for repository in repositories for control in controls(str(repository))),
            # Nothing can be mounted on a link, so the folder that holds it is frozen instead.
            *(
                str(each)
                for each in repositories
                if any(os.path.islink(f"{each}/{name}") for name in ("hooks", "config"))
            ),
        )
        return cls(
            workspace=folders[0],
            roots=tuple(root for root in roots if not any(root != other and _within(root, other) for other in roots)),
            writable=writable,
            network=network,
            hidden=(*hidden_paths(site), scratch_root()),
            protected=protected if writable else (),
            temp=temp_folder(site),
            cache=scratch_root() / "caches" / digest(site.home.root, site.project),
        )

    def protecting(self, paths: Sequence[str]) -> Layout:
        return replace(self, protected=(*self.protected, *paths)) if self.writable else self

    def fingerprint(self, *, whole_machine: bool) -> str:
        """A mount holds a file, not its name: one that was replaced or made since the start is not covered."""
        hidden = self.hidden if whole_machine else filter(self.holds, self.hidden)
        stamps = [_stamp(str(path)) for path in (*self.roots, self.temp, self.cache, *hidden, *self.protected)]
        return digest(self.workspace, self.roots, self.writable, self.network, stamps)

    def prepare(self) -> None:
        os.utime(private_dir(self.temp))
        private_dir(self.cache)

    def holds(self, path: Path) -> bool:
        return any(_within(path, root) for root in self.roots)

    def masks(self) -> list[Path]:
        """The outermost hidden paths that exist."""
        found = {path.resolve() for path in self.hidden if os.path.exists(path)}
        return sorted(path for path in found if found.isdisjoint(path.parents))

    def guards(self) -> list[Path]:
        """The protected paths that exist, and that a command could otherwise write."""
        found, masks = {Path(path).resolve() for path in self.protected if os.path.exists(path)}, self.masks()
        return sorted(path for path in found if self.holds(path) and not any(_within(path, mask) for mask in masks))

    def pins(self) -> list[Path]:
        """The workspace, and the folders above masks and guards. As mount points, they cannot be swapped for others."""
        guards = self.guards()
        kept = (*self.masks(), *guards, self.workspace / ".git")
        above = {parent for path in kept for parent in path.parents if self.holds(parent)}
        free = (path for path in above - {*self.roots} if not any(_within(path, guard) for guard in guards))
        return sorted(free) if self.writable else []


@cache
def _resolved(path: Path) -> Path:
    return path.resolve()


def _within(path: Path, folder: Path) -> bool:
    return f"{path}/".startswith(os.path.join(folder, ""))


def _stamp(path: str) -> tuple[int, int] | None:
    if not os.access(path, os.F_OK):
        return None
    try:
        status = os.stat(path)
    except OSError:
        return None
    # Inode numbers are reused at once, so a file's time counts too, unless it changes in place all day.
    return status.st_ino, 0 if stat.S_ISDIR(status.st_mode) or path.endswith("history") else status.st_ctime_ns
