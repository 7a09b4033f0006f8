"""Personas, custom commands and skills: markdown that is built in, the project's or the user's."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import model_validator

from vamp.protocol.base import Model
from vamp.protocol.errors import UsageError
from vamp.settings.home import Home
from vamp.settings.mistakes import error_at, printable, suggestion
from vamp.settings.trust import FOLDER, belongs_to
from vamp.settings.userfiles import Stamp, read_markdown, stamp

BUILT_IN = Path(__file__).with_name("builtin")
MOST_DESCRIPTION = 1024


class FrontMatter(Model):
    """Other agents' keys are skipped, so that their files work as they are."""

    name: str | None = None
    description: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, data: object) -> object:
        return {str(key).lower(): value for key, value in data.items()} if isinstance(data, dict) else data


@dataclass(frozen=True)
class Page:
    name: str | None
    description: str
    text: str


@dataclass(frozen=True)
class CustomCommand:
    description: str
    load: Callable[[], Page]

    def expand(self, arguments: str) -> str:
        """`$ARGUMENTS` is all of them and `$ARGUMENTS[0]` the first. With neither, they are added at the end."""
        text, arguments = self.load().text, arguments.strip()
        try:
            words = shlex.split(arguments)
        except ValueError:  # an apostrophe
            words = arguments.split()

        def fill(found: re.Match[str]) -> str:
            return "".join(words[int(found[1]) :][:1]) if found[1] else arguments

        filled, count = re.subn(r"\$ARGUMENTS(?:\[(\d{1,3})\]|\b)", fill, text)
        return (filled if count else f"{text}\n\n{arguments}").strip()


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: Path  # its SKILL.md
    text: str


def persona(home: Home, project: Path | None, name_or_path: str) -> str:
    known = {file.stem.lower(): (file, owner) for file, owner in _files(home, project, "personas", "*.[mM][dD]")}
    if name_or_path.lower() in known:
        return _page(*known[name_or_path.lower()]).text
    path = (project or Path()) / os.path.expanduser(name_or_path)
    if "/" in name_or_path or path.suffix or os.path.isfile(path):
        return _page(path, None).text
    raise UsageError(printable(f"There is no persona `{name_or_path}`. {suggestion(name_or_path, sorted(known))}"))


def custom_commands(home: Home, project: Path | None) -> dict[str, CustomCommand]:
    """By name, without the slash. A broken one is listed, and raises `UsageError` when it is used."""
    files = _files(home, project, "commands", "*.[mM][dD]")
    return {_name(file.stem): _command(file, owner) for file, owner in files}


def skills(home: Home, project: Path | None, warn: Callable[[str], None] | None = None) -> list[Skill]:
    """A broken one is left out, and `warn` is told why."""
    found = {}
    for file, owner in _files(home, project, "skills", "*/[sS][kK][iI][lL][lL].[mM][dD]"):
        try:
            page = _page(file, owner)
            name = _name(page.name or file.parent.name)
            found[name] = Skill(name, page.description, file, page.text)
        except UsageError as error:
            if warn:
                warn(f"A skill is left out. {error}")
    return [found[name] for name in sorted(found)]


def _files(home: Home, project: Path | None, kind: str, glob: str) -> list[tuple[Path, Path | None]]:
    """Each with the project that it must stay inside. The user's come last, so no repository replaces one."""
    roots: dict[str, Path | None] = {f"{BUILT_IN}/{kind}": None}
    if project:
        roots[f"{project}/{FOLDER}/{kind}"] = project
    roots[f"{home.root}/{kind}"] = None
    return [
        (file, owner)
        for root, owner in roots.items()
        if os.path.isdir(root)
        for file in sorted(Path(root).glob(glob))
        if not file.name.startswith(".")
    ]


def _command(file: Path, project: Path | None) -> CustomCommand:
    try:
        description = _page(file, project).description
    except UsageError as error:
        description = f"(broken) {error}"
    return CustomCommand(description, lambda: _page(file, project))


def _name(text: str) -> str:
    return re.sub(r"[^\w.:-]+", "-", text.strip().lower())[:64]


def _page(file: Path, project: Path | None) -> Page:
    if project and not belongs_to(project, file):
        raise error_at(file, None, "this link leads out of the project or to another kind of file. Copy it in.")
    return _read(file, stamp(file))


@lru_cache(512)
def _read(file: Path, _: Stamp) -> Page:
    about, text = read_markdown(file, FrontMatter)
    if not text:
        raise error_at(file, None, "the file has no instructions in it.")
    description = " ".join((about.description or text.partition("\n")[0].lstrip("# ")).split())
    return Page(about.name, printable(description)[:MOST_DESCRIPTION], text)
