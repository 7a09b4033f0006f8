"""Whether a project's .vamp/ folder counts. The record is in VAMP_HOME, where no repository can put one."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

from vamp.protocol.base import Model
from vamp.protocol.errors import UsageError
from vamp.settings.home import Home, write_private
from vamp.settings.mistakes import error_at, printable
from vamp.settings.userfiles import Stamp, read_json, stamp

FOLDER = ".vamp"
PROSE = ("commands", "skills", "personas")  # words for the model, like AGENTS.md: they need no trust
LITTER = (".DS_Store", ".gitignore")
MOST_FILES = 2000
MOST_BYTES = 200 << 20

Contents = dict[str, str]  # a file's path inside the folder -> its hash


_surveys: dict[str, tuple[dict[str, Stamp], Contents]] = {}


class Trust(Model):
    project: str = ""
    files: Contents = {}


@lru_cache(64)
def _project_key(project: Path) -> str:
    real = project.resolve()
    return f"{real.name[:40]}-{hashlib.sha256(os.fsencode(real)).hexdigest()[:16]}"


def project_records(home: Home, project: Path) -> Path:
    """Where the user's decisions about one project are kept."""
    return home.root.joinpath("projects", _project_key(project))


@lru_cache(64)
def guards_record(home: Home, project: Path) -> Path:
    """The guards that have been in force since the user last gave or revoked trust."""
    return project_records(home, project) / "guards.json"


@lru_cache(64)
def _trust_record(home: Home, project: Path) -> Path:
    return project_records(home, project) / "trust.json"


def belongs_to(project: Path, path: Path) -> bool:
    """False if a link or `..` leads out of the project, or makes another kind of file, such as .env, pass for this."""
    real = Path(os.path.realpath(path))
    return real.is_relative_to(os.path.realpath(project)) and real.suffix == path.suffix


def project_file(home: Home, project: Path | None, name: str) -> Path | None:
    """The project's file or folder of this name, trusted or not. Take from it only what narrows."""
    if project is None or not os.path.lexists(f"{project}/{FOLDER}/{name}") or _is_home(home, project):
        return None
    path = _inside(project, name)
    linked = "/" in name or os.path.islink(path) or os.path.islink(f"{project}/{FOLDER}")
    if linked and not belongs_to(project, path):
        raise error_at(path, None, "this link leads out of the project or to another kind of file. Copy it in.")
    return path


def settings_files(home: Home, project: Path | None, name: str) -> list[Path]:
    """The user's file or folder of this name, then the project's if it is trusted. Only those that exist."""
    found = [home.root / name] if os.access(f"{home.root}/{name}", os.F_OK) else []
    if project and os.path.exists(f"{project}/{FOLDER}/{name}") and is_trusted(home, project):
        found += filter(None, [project_file(home, project, name)])
    return found


def is_trusted(home: Home, project: Path) -> bool:
    """Whether the user ran `vamp trust` here, and nothing that needs trust has changed since."""
    try:
        before = trusted_contents(home, project)
        return before is not None and before == contents(home, project)
    except UsageError:
        return False


def trust_notices(home: Home, project: Path) -> list[str]:
    try:
        now, before = contents(home, project), trusted_contents(home, project)
    except UsageError as error:
        return [f"This project's {FOLDER}/ cannot be trusted. {error}"]
    if not now or now == before:
        return []
    names = printable(", ".join(sorted({name.partition("/")[0] for name in changes(before or {}, now)})[:8]))
    state = "is not trusted" if before is None else "has changed since you trusted it"
    return [
        f"This project's {FOLDER}/ {state} ({names}). What in it could run code, send data elsewhere or widen a "
        "permission is ignored until you run `vamp trust`."
    ]


def changes(before: Contents, now: Contents) -> list[str]:
    return sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))


def trusted_contents(home: Home, project: Path) -> Contents | None:
    record = _trust_record(home, project)
    return read_json(record, Trust).files if os.access(record, os.F_OK) else None


def trust(home: Home, project: Path, files: Contents) -> None:
    """Takes the contents that the user was shown, so that a change made meanwhile is not trusted."""
    record = Trust(project=printable(str(project)), files=files).model_dump_json(indent=2)
    write_private(_trust_record(home, project), record.encode())
    guards_record(home, project).unlink(missing_ok=True)


def revoke(home: Home, project: Path) -> None:
    _trust_record(home, project).unlink(missing_ok=True)
    guards_record(home, project).unlink(missing_ok=True)


def contents(home: Home, project: Path) -> Contents:
    """All that needs trust. It is the whole folder, since a hook or a Dockerfile may use any file beside it.

    Cached until something in it changes, so don't change what it returns.
    """
    root = f"{project}/{FOLDER}"
    if _is_home(home, project):
        return {}
    if (known := _surveys.get(root)) and all(stamp(path) == was for path, was in known[0].items()):
        return known[1]
    if not os.path.isdir(root):
        return {}
    found: Contents = {}
    stamps: dict[str, Stamp] = {}
    size = 0
    try:
        pending = [root]
        for path in pending:
            version = stamps[path] = stamp(path)
            if os.path.islink(path) and not belongs_to(project, Path(path)):
                raise error_at(Path(path), None, "this link leads out of the project or to another kind of file.")
            if os.path.isdir(path):
                skipped = LITTER + PROSE if path == root else LITTER
                pending += [f"{path}/{name}" for name in os.listdir(path) if name not in skipped]
            elif os.path.isfile(path) and version and (size := size + version[1]) <= MOST_BYTES:
                found[printable(path[len(root) + 1 :])] = _hash(path, version)
            if len(pending) > MOST_FILES or size > MOST_BYTES:
                raise error_at(Path(root), None, f"it holds over {MOST_FILES} files or {MOST_BYTES >> 20} MB.")
    except OSError as error:
        raise error_at(Path(error.filename or root), None, f"cannot be read: {error.strerror}.") from None
    _surveys[root] = stamps, found
    return found


@lru_cache(256)
def _inside(project: Path, name: str) -> Path:
    return project / FOLDER / name


@lru_cache(2 * MOST_FILES)
def _hash(path: str, _: Stamp) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(64)
def _is_home(home: Home, project: Path) -> bool:
    """In the user's home folder, .vamp/ is VAMP_HOME itself."""
    return project / FOLDER == home.root or (project.resolve() / FOLDER) == home.root
