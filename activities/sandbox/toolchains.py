"""Where the user's tools are: what toolchains.toml knows, and what PATH leads to."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, Literal

Kind = Literal["installs", "caches", "files", "settings"]


@cache
def _known() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("toolchains.toml").read_text())


def known_places(kind: Kind, home: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """Whether or not they exist."""
    values = _values(home, env)
    for tool in _known()["tools"].values():
        for text in tool.get(kind, ()):
            with suppress(KeyError):
                if (path := from_home(Template(text).substitute(values), home)).is_absolute():
                    yield path


def presets(home: Path, env: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    """Files of settings, each with a line that it needs in the sandbox."""
    values = _values(home, env)
    for tool in _known()["tools"].values():
        for file, line in tool.get("presets", {}).items():
            yield Path(Template(file).substitute(values)), Template(line).substitute(values)


def _values(home: Path, env: Mapping[str, str]) -> dict[str, str]:
    values = {name: value.split(os.pathsep)[0] for name, value in env.items() if value}
    for name, text in _known()["defaults"].items():
        values.setdefault(name, str(from_home(Template(text).substitute(values), home)))
    return values


def cache_variables() -> dict[str, str]:
    return {name: folder for tool in _known()["tools"].values() for name, folder in tool.get("moved_by", {}).items()}


def from_home(text: str, home: Path) -> Path:
    return home / text[2:] if text == "~" or text.startswith("~/") else Path(text)


def prefix_of(folder: Path) -> Path | None:
    """The installation that a folder of programs is part of. A checkout with a `bin` and a `lib` is none."""
    prefix = folder.parent
    if folder.name == "shims" and any(os.path.isdir(prefix / name) for name in ("versions", "installs")):
        return prefix  # a version manager's
    installed = folder.name in ("bin", "condabin") and os.path.isdir(prefix / "lib")
    return prefix if installed and prefix.name != ".local" and not os.path.lexists(prefix / ".git") else None


def linked_programs(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [Path(each) for each in entries if each.is_symlink() and os.access(each, os.X_OK) and each.is_file()]
    return []
