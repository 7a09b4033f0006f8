"""Turns a view into bubblewrap's options."""

import os
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.backend import INNER_TEMP
from vamp.activities.sandbox.layout import Layout, digest, empty_file
from vamp.activities.sandbox.paths import within
from vamp.activities.sandbox.toolchains import presets
from vamp.activities.sandbox.view import SYSTEM, View
from vamp.settings.home import private_dir

DEVICES = ("--dev", "/dev", "--proc", "/proc")
_ROOT, _VAR_TEMP = Path("/"), Path("/var/tmp")
_EMPTY_FOLDER = ("--tmpfs",)

Mount = tuple[str | Path, ...]


class Mounts:
    """`work` is a folder for this sandbox's overlays alone. Without one, what is written to them is not kept."""

    def __init__(self, site: Site, layout: Layout, view: View, *, overlays: bool, work: Path | None) -> None:
        self._site, self._layout, self._view, self._work = site, layout, view, work
        self._mounts: dict[Path, Mount] = {_ROOT: _EMPTY_FOLDER}
        self._real: set[Path] = set()  # the mounts that show what the machine has there
        self._own: dict[Path, Path] = {}  # the folders that are the project's own, and where they are kept
        self._add_view(overlays)
        self._add_presets()
        self._add_own_folders()
        self._add_masks()

    def options(self, extra: dict[Path, Path] | None = None) -> list[str]:
        """Outer folders first. Empty ones are sealed last, once the mount points in them exist."""
        mounts = self._mounts | {inner: ("--bind", source) for inner, source in (extra or {}).items()}
        for path, target in self._view.links.items():
            if path not in mounts and self._nearest(path) not in self._real:
                mounts[path] = ("--symlink", target)
        self._secure_ways(mounts)
        sealed = [path for path, how in mounts.items() if how == _EMPTY_FOLDER and path != _VAR_TEMP]
        options = [*mounts.pop(_ROOT), _ROOT, *DEVICES]
        options += [part for path in sorted(mounts) for part in (*mounts[path], path)]
        return [*map(str, options), *(part for path in sealed for part in ("--remount-ro", str(path)))]

    def _add_view(self, overlays: bool) -> None:
        layout, others = self._layout, _mount_points()
        for path, access in self._view.places.items():
            if access == "hidden":
                if path != _ROOT and (self._view.access(path.parent) == "hidden" or path.is_dir()):
                    self._mounts[path] = _EMPTY_FOLDER
            elif access == "settings":
                self._mounts[path] = ("--ro-bind", layout.stand_in(self._view.settings[path]))
            elif access == "shared":
                self._show(path, "--bind" if layout.writable else "--ro-bind", path)
            elif access != "files" and overlays and path not in others:
                self._show(path, *self._overlay(path))
            elif access == "caches":
                self._keep(path)
            else:
                self._show(path, "--ro-bind", path)
        for path in layout.pins():
            self._show(path, "--bind", path)
        for path in layout.guards():
            self._show(path, "--ro-bind", path)

    def _add_presets(self) -> None:
        for file, line in presets(self._site.user_home, self._site.env):
            text = self._view.settings.get(path := file.resolve(), "")
            replaceable = self._view.access(path) in ("hidden", "settings")
            if replaceable and re.split("[=:]", line)[0] not in text:
                self._mounts[path] = ("--ro-bind", self._layout.stand_in(f"{text}{line}\n"))

    def _add_own_folders(self) -> None:
        view, layout = self._view, self._layout
        caches = Path(self._site.env.get("XDG_CACHE_HOME") or self._site.user_home / ".cache").resolve()
        if view.access(view.home) == "hidden" and not any(within(each, view.home) for each in SYSTEM):
            self._keep(view.home)
        if caches not in view.places and (
            view.access(caches) == "hidden" or (view.access(caches) == "files" and caches.is_dir())
        ):
            self._keep(caches)
        if INNER_TEMP not in layout.roots:
            self._mounts[INNER_TEMP] = ("--bind", layout.temp)
            self._real.discard(INNER_TEMP)
            self._own.pop(INNER_TEMP, None)
        # Sockets live in these, and a read-only mount doesn't stop a connection.
        for folder in (_VAR_TEMP, Path("/run")):
            if folder not in layout.roots:
                self._mounts[folder] = _EMPTY_FOLDER
                self._real.discard(folder)

    def _add_masks(self) -> None:
        empty = ("--ro-bind", empty_file(self._site))
        for path in (*self._layout.masks(), *_sockets()):
            if self._nearest(path) in self._real and path not in self._layout.roots:
                self._mounts[path] = _EMPTY_FOLDER if path.is_dir() else empty
                self._real.discard(path)

    def _secure_ways(self, mounts: dict[Path, Mount]) -> None:
        """Where commands write, they could turn the way to a mount point into a link. They cannot move a mount."""
        for path in sorted(mounts):
            for folder in reversed(path.parents):
                if folder.parent in self._own and folder not in mounts:
                    self._own[folder] = self._layout.own(folder)
                    mounts[folder] = ("--bind", private_dir(self._own[folder]))
                elif folder.parent == INNER_TEMP and INNER_TEMP not in self._layout.roots:
                    mounts.setdefault(folder, _EMPTY_FOLDER)
        for folder, kept in self._own.items():
            for path in kept.iterdir():  # Maven, for one, stops at the empty file that an earlier mount has left
                if folder / path.name not in mounts and _is_mount_point(path):
                    path.unlink(missing_ok=True)
        for path, how in list(mounts.items()):
            if parent := self._own.get(path.parent) or (self._layout.temp if path.parent == INNER_TEMP else None):
                if how[0] != "--symlink":
                    _clear_for_mount(parent / path.name, file=how[0] == "--ro-bind" and not os.path.isdir(how[1]))
                else:
                    _link(parent / path.name, str(mounts.pop(path)[1]))

    def _overlay(self, path: Path) -> Mount:
        changes = private_dir(self._layout.changes(path))
        if not self._work:
            return "--overlay-src", path, "--overlay-src", changes, "--tmp-overlay"
        return "--overlay-src", path, "--overlay", changes, private_dir(self._work / digest(path))

    def _show(self, path: Path, *how: str | Path) -> None:
        self._mounts[path] = how
        self._real.add(path)

    def _keep(self, path: Path) -> None:
        self._own[path] = private_dir(self._layout.own(path))
        self._mounts[path] = ("--bind", self._own[path])

    def _nearest(self, path: Path) -> Path:
        return next(each for each in (path, *path.parents) if each in self._mounts)


def _clear_for_mount(path: Path, *, file: bool) -> None:
    if path.is_symlink() or (not file and path.exists() and not path.is_dir()):
        path.unlink()
    elif file and path.is_dir():
        shutil.rmtree(path)


def _is_mount_point(file: Path) -> bool:
    """As bubblewrap makes them."""
    with suppress(OSError):
        status = file.lstat()
        return stat.S_ISREG(status.st_mode) and not status.st_size and not status.st_mode & 0o222
    return False


def _link(path: Path, target: str) -> None:
    if not (path.is_symlink() and os.readlink(path) == target):
        _clear_for_mount(path, file=path.is_dir())
        with suppress(FileExistsError):
            path.symlink_to(target)


def _mount_points() -> set[Path]:
    """The folders that have a mount inside them, which the kernel lets no ordinary user overlay."""
    import psutil

    return {folder for each in psutil.disk_partitions(all=True) for folder in Path(each.mountpoint).parents}


def _sockets() -> set[Path]:
    """The socket files that are being served now, wherever they are."""
    lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
    names = {line.split(maxsplit=7)[-1] for line in lines}
    found = (Path(name) for name in names if name.startswith("/") and os.path.exists(name))
    return {path.resolve() for path in found if path.is_socket() and not path.is_relative_to("/dev")}
