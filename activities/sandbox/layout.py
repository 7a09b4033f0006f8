"""What one sandbox may see and change. It is fixed when the sandbox starts, so any change calls for another."""

import hashlib
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.paths import follow, hidden_paths, protected_paths, within
from vamp.activities.sandbox.repository import controls, git_folder
from vamp.activities.sandbox.toolchains import from_home
from vamp.protocol.config import SandboxConfig
from vamp.settings.home import data_dir, private_dir, write_private
from vamp.settings.repository import git_entry


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def scratch_root() -> Path:
    return _resolved(data_dir()) / "scratch"


def temp_folder(site: Site) -> Path:
    return scratch_root() / "temp" / site.session


def overlay_work(session: str) -> Path:
    return scratch_root() / "work" / session


def remove_temp_folders(session: str) -> None:
    for locked in overlay_work(session).glob("*/*/work"):
        with suppress(OSError):
            locked.chmod(0o700)  # the kernel makes it with no rights at all
    for folder in (overlay_work(session), scratch_root() / "temp" / session):
        shutil.rmtree(folder, ignore_errors=True)


def work_folders(site: Site) -> list[Path]:
    """The workspace first. A folder inside another is not followed: a command could have made it a link."""
    named = [site.workspace, *filter(os.path.isdir, site.added)]
    outermost = [min((other for other in named if within(folder, other)), key=str) for folder in named]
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
    home: Path
    read: tuple[Path, ...]  # what `sandbox.read` names

    @classmethod
    def of(cls, site: Site, *, writable: bool, network: bool, config: SandboxConfig | None = None) -> Layout:
        folders = work_folders(site)
        folders += _granted(site, config.write, folders) if config else []
        entries = [entry for folder in folders if (entry := git_entry(folder))]
        # A repository of dotfiles is no part of every folder below it.
        entries = [each for each in entries if each.parent in folders or each.parent != _resolved(site.user_home)]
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
            roots=tuple(root for root in roots if not any(root != other and within(root, other) for other in roots)),
            writable=writable,
            network=network,
            hidden=(*hidden_paths(site), scratch_root()),
            protected=protected if writable else (),
            temp=temp_folder(site),
            cache=scratch_root() / "caches" / digest(site.home.root, site.project),
            home=_resolved(site.user_home),
            read=tuple(_configured(site, config.read, folders)) if config else (),
        )

    def protecting(self, paths: Sequence[str]) -> Layout:
        return replace(self, protected=(*self.protected, *paths)) if self.writable else self

    def fingerprint(self, *, whole_machine: bool) -> str:
        """A mount holds a file, not its name: one that was replaced or made since the start is not covered."""
        shown = *self.roots, *map(Path.resolve, self.read)
        hidden = _in_sight(self.hidden, self.home if whole_machine else Path("/"), shown)
        stamps = [_stamp(str(path)) for path in (*shown, self.temp, self.cache, *hidden, *self.protected)]
        return digest(self.workspace, self.roots, self.read, self.writable, self.network, stamps)

    def prepare(self) -> None:
        os.utime(private_dir(self.temp))
        os.utime(private_dir(self.cache))  # what is unused for long is removed

    def own(self, path: Path) -> Path:
        """The project's stand-in for a folder of the user's, such as the home folder."""
        return self.cache.with_suffix(".own") / digest(path)

    def changes(self, path: Path) -> Path:
        """What the project's commands have written over a tool's folder."""
        return self.cache.with_suffix(".changes") / digest(path)

    def stand_in(self, settings: str) -> Path:
        """A file with this text, which no command can change."""
        if not (file := self.cache.with_suffix(".settings") / digest(settings)).exists():
            write_private(file, settings.encode())
        return file

    def holds(self, path: Path) -> bool:
        return any(within(path, root) for root in self.roots)

    def masks(self) -> list[Path]:
        """The outermost hidden paths that exist."""
        found = {path.resolve() for path in self.hidden if os.path.exists(path)}
        return sorted(path for path in found if found.isdisjoint(path.parents))

    def guards(self) -> list[Path]:
        """The protected paths that exist, and that a command could otherwise write."""
        found, masks = {Path(path).resolve() for path in self.protected if os.path.exists(path)}, self.masks()
        return sorted(path for path in found if self.holds(path) and not any(within(path, mask) for mask in masks))

    def pins(self) -> list[Path]:
        """The workspace, and the folders above masks and guards. As mount points, they cannot be swapped for others."""
        guards = self.guards()
        kept = (*self.masks(), *guards, self.workspace / ".git")
        above = {parent for path in kept for parent in path.parents if self.holds(parent)}
        free = (path for path in above - {*self.roots} if not any(within(path, guard) for guard in guards))
        return sorted(free) if self.writable else []


@cache
def _resolved(path: Path) -> Path:
    return path.resolve()


def _configured(site: Site, texts: list[str], writable: list[Path]) -> list[Path]:
    """Less those that are reached through a link that a command could have made."""
    named = [Path(os.path.normpath(site.project / from_home(text, site.user_home))) for text in texts]
    return [path for path in named if not any(within(link, each) for link in follow(path)[1] for each in writable)]


def _granted(site: Site, texts: list[str], folders: list[Path]) -> list[Path]:
    """What `sandbox.write` names. Only what exists can be shared, so a missing folder is made."""
    named = _configured(site, texts, folders)
    paths = [path.resolve() for path in _configured(site, texts, [*folders, *map(Path.resolve, named)])]
    for path in paths:
        with suppress(FileExistsError):
            path.mkdir(parents=True)
    return paths


@lru_cache(64)
def _in_sight(hidden: tuple[Path, ...], home: Path, shown: tuple[Path, ...]) -> list[Path]:
    return [path for path in hidden if not within(path, home) or any(within(path, each) for each in shown)]


def _stamp(path: str) -> tuple[int, int] | None:
    if not os.access(path, os.F_OK):
        return None
    try:
        status = os.stat(path)
    except OSError:
        return None
    # Inode numbers are reused at once, so a file's time counts too, unless it changes in place all day.
    return status.st_ino, 0 if stat.S_ISDIR(status.st_mode) or path.endswith("history") else status.st_ctime_ns
