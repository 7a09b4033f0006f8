"""Opens files that `paths` has resolved."""

import hashlib
import os
import stat
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from vamp.activities.base.results import ToolError

MOST_EDIT_BYTES = 20_000_000
ABSENT = ""  # the stamp of a file that doesn't exist
_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)


def stamp(content: bytes | None) -> str:
    return ABSENT if content is None else hashlib.sha256(content).hexdigest()[:16]


@contextmanager
def explained(name: str) -> Generator[None]:
    try:
        yield
    except OSError as error:
        hint = " file_search finds a file by its name." * isinstance(error, FileNotFoundError)
        raise ToolError(f"{name}: {error.strerror or error}.{hint}") from None


@contextmanager
def folder_of(path: Path, *, create: bool = False) -> Generator[int]:
    """Follows no symlink: a running command could have put one on the way since the path was checked."""
    folder = os.open(path.anchor, _FOLDER)
    try:
        for part in path.parent.parts[1:]:
            if create and not exists(part, folder):
                os.mkdir(part, dir_fd=folder)
            outer, folder = folder, os.open(part, _FOLDER, dir_fd=folder)
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


def exists(name: str, folder: int) -> bool:
    try:
        os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return False
    return True


def open_file(path: Path) -> BinaryIO:
    with folder_of(path) as folder:
        mode = os.lstat(path.name or ".", dir_fd=folder).st_mode
        if not stat.S_ISREG(mode):
            raise OSError("Is a folder" if stat.S_ISDIR(mode) else "Is a pipe, socket or device, not a regular file")
        return open(os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")


def content_of(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        with open_file(path) as file:
            if os.fstat(file.fileno()).st_size > MOST_EDIT_BYTES:
                raise OSError(f"Is over {MOST_EDIT_BYTES // 10**6} MB, too large for this tool. Use a command")
            return file.read()
    except FileNotFoundError:
        return None


def write_draft(folder: int, name: str, original: str, content: bytes, mode: int = 0o666) -> None:
    """A file that is ready to be renamed over `original`, whose owner and mode it takes if there is one."""
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
    with open(descriptor, "wb") as file:
        if exists(original, folder) and stat.S_ISREG((status := os.lstat(original, dir_fd=folder)).st_mode):
            with suppress(PermissionError):
                os.fchown(descriptor, status.st_uid, status.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
        file.write(content)
        file.flush()
        os.fsync(descriptor)
