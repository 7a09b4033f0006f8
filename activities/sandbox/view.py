"""What the OS sandbox shows of the machine: the system, the user's tools and the session's folders."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

from vamp.activities.base.site import Site
from vamp.activities.sandbox.layout import Layout, scratch_root
from vamp.activities.sandbox.paths import follow, is_secret, within
from vamp.activities.sandbox.tool_settings import named_places, without_credentials
from vamp.activities.sandbox.toolchains import Kind, known_places, linked_programs, prefix_of
from vamp.settings.home import cache_dir
from vamp.settings.repository import git_entry

SYSTEM = tuple(
    map(
        Path,
        (
            *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/nix", "/gnu"),
            *("/snap", "/var/lib", "/var/cache", "/var/db", "/var/opt", "/run/current-system", "/etc/resolv.conf"),
        ),
    )
)
_NEEDED_WHOLE = tuple(map(Path, ("/usr", "/usr/local", "/usr/lib", "/usr/share", "/etc", "/var/lib")))

Access = Kind | Literal["shared", "hidden"]


class View:
    """All paths are resolved. The nearest place at or above a path says how it is shown."""

    def __init__(self, site: Site, layout: Layout, program: str | None = None) -> None:
        self._site, self._layout = site, layout
        self.places: dict[Path, Access] = {}
        self.settings: dict[Path, str] = {}  # the text that stands in for each
        self.links: dict[Path, str] = {}  # those that lead to what is shown
        self.home = self._resolve(site.user_home) or site.user_home.resolve()
        checkouts = [each for each in (self._checkout(), self._resolve(site.project)) if each]
        self._private = self.home, layout.workspace, scratch_root(), *checkouts  # no tool's folder may hold one

        self.places |= {real: "files" for path in SYSTEM if (real := self._resolve(path)) and os.path.exists(real)}
        neighbours = {each.parent for each in (layout.workspace, *checkouts)}
        for folder in {self.home, *neighbours} - {*_NEEDED_WHOLE, Path("/")}:
            self.places[folder] = "hidden"
        self.places |= dict.fromkeys(checkouts, "files")
        for path in (*site.folders, *layout.read):
            self._resolve(path)
        for folder in (*filter(os.path.exists, map(Path.resolve, layout.read)),):
            self.places = {path: how for path, how in self.places.items() if not within(path, folder)}
            self.places[folder] = "files"
        self._add_tools(program)
        self.places = {path: how for path, how in self.places.items() if not layout.holds(path)}
        self.places |= dict.fromkeys(layout.roots, "shared")

    def nearest(self, path: Path) -> Path | None:
        return next((each for each in (path, *path.parents) if each in self.places), None)

    def access(self, path: Path) -> Access:
        return self.places[place] if (place := self.nearest(path)) else "hidden"

    def _checkout(self) -> Path | None:
        """A workspace may be one package of a repository, whose other files git and its tools need."""
        entry = git_entry(self._layout.workspace)
        return entry.parent if entry and not within(self.home, entry.parent) else None

    def _add_tools(self, program: str | None) -> None:
        env = self._site.env
        self._add("files", cache_dir() / "programs")
        for kind in ("installs", "caches", "files", "settings"):
            for path in known_places(kind, self._site.user_home, env):
                self._add(kind, path)
        for folder in filter(Path.is_absolute, map(Path, env.get("PATH", "").split(os.pathsep))):
            if (real := self._resolve(folder)) and self.access(real) == "hidden":
                self._add_programs(real, real)
                for link in linked_programs(real):
                    self._add_program(link)
        for own in (sys.prefix, sys.base_prefix, sys.executable):  # vamp's own Python may be the only one
            self._add("files", Path(own))
        if program:
            self._add_program(Path(program))
        for folder in {self._layout.workspace, self._site.project}:
            for python in (folder / ".venv/bin/python", folder / "venv/bin/python"):
                self._add_interpreter(python)

    def _add_program(self, path: Path) -> None:
        self._add_programs(path.parent, path)
        if real := self._resolve(path):
            self._add_programs(real.parent, real)

    def _add_programs(self, folder: Path, least: Path) -> None:
        if self.access(folder) == "hidden" and (prefix := prefix_of(folder)):
            self._add("installs", prefix)
            self._add_interpreter(prefix / "bin/python")
        self._add("files", least)

    def _add_interpreter(self, link: Path) -> None:
        """A command may have made this link, so it counts only if it leads to an installed Python."""
        with suppress(OSError):
            python, links = follow(link)
            if python.name.startswith(("python", "pypy")) and python.is_file() and (prefix := prefix_of(python.parent)):
                self.links |= links
                if self.access(prefix) == "hidden":
                    self._add("installs", prefix)

    def _add(self, kind: Kind, named: Path) -> None:
        if not os.path.exists(named) or not (path := self._resolve(named)):
            return
        if any(within(each, path) for each in self._private) or self._layout.holds(path):
            return
        if kind == "settings":
            # Where nothing is left, an empty file stands in only if the real one would show.
            if path not in self.settings and ((text := without_credentials(path)) or self._is_exposed(path)):
                self.settings[path], self.places[path] = text, kind
                for each in named_places(text, named, self._site.user_home):
                    self._add(*each)
        elif is_secret(self._site, path):
            return
        elif kind == "files":
            if self.access(path) == "hidden":
                self.places[path] = kind
        elif os.path.isdir(path) and self.access(path) not in ("installs", "caches"):
            self.places = {
                each: how for each, how in self.places.items() if how == "settings" or not within(each, path)
            }
            self.places[path] = kind

    def _is_exposed(self, file: Path) -> bool:
        return self.access(file) != "hidden" and file.is_file()

    def _resolve(self, named: Path) -> Path | None:
        """None for a way that leads through a link that a command could have made."""
        with suppress(OSError):
            path, links = follow(named)
            if not any(map(self._layout.holds, links)):
                self.links |= links
                return path
        return None
