"""What one sandbox may see and change. It is fixed when the sandbox starts, so any change calls for another."""

import hashlib
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vamp.activities.sandbox.paths import hidden_paths, protected_paths
from vamp.activities.sandbox.repository import controls, git_entry, git_folder
from vamp.activities.session import Session
from vamp.store.home import data_dir, private_dir


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def scratch_root() -> Path:
    return data_dir() / "scratch"


def temp_folder(session: Session) -> Path:
    return scratch_root() / "temp" / session.id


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
    def of(cls, session: Session, *, writable: bool, network: bool) -> "Layout":
        folders = [session.workspace, *(Path(each) for each in session.options.add_dirs if os.path.isdir(each))]
        entries = [entry for folder in folders if (entry := git_entry(folder))]
        repositories = [folder for entry in entries if (folder := git_folder(entry))]
        roots = dict.fromkeys((*folders, *repositories))
        for repository in repositories:
            with suppress(OSError):
                os.mkdir(f"{repository}/hooks")  # only what exists can be made read-only
        protected = (
            *map(str, protected_paths(session)),
            *(str(entry) for entry in entries if entry not in repositories),
            *(control for repository in repositories for control in controls(str(repository))),
        )
        return cls(
            workspace=session.workspace,
            roots=tuple(root for root in roots if not any(root != other and _within(root, other) for other in roots)),
            writable=writable,
            network=network,
            hidden=hidden_paths(session),
            protected=protected if writable else (),
            temp=temp_folder(session),
            cache=scratch_root() / "caches" / digest(session.home.root, session.project),
        )

    def fingerprint(self) -> str:
        """A mount holds a file, not its name: one that was replaced or made since the start is not covered."""
        stamps = [_stamp(path) for path in (*self.roots, self.temp, self.cache, *self.hidden, *self.protected)]
        return digest(self.workspace, self.roots, self.writable, self.network, stamps)

    def prepare(self) -> None:
        private_dir(self.temp)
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
        """The folders above masks and guards. As mount points they cannot be renamed, and others put in their place."""
        guards = self.guards()
        above = {parent for path in (*self.masks(), *guards) for parent in path.parents if self.holds(parent)}
        free = (path for path in above - {*self.roots} if not any(_within(path, guard) for guard in guards))
        return sorted(free) if self.writable else []


def _within(path: Path, folder: Path) -> bool:
    return f"{path}/".startswith(os.path.join(folder, ""))


def _stamp(path: str | Path) -> tuple[int, int] | None:
    if not os.access(path, os.F_OK):
        return None
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, 0 if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns
