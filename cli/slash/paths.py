"""The paths that a few typed letters may mean."""

import os
import subprocess
import time
from contextlib import suppress
from functools import lru_cache

from vamp.settings.programs.install import find_program

MOST_PATHS = 50
LISTING_SECONDS = 1  # a larger tree is completed from the part that was listed by then
FRESH_SECONDS = 10


def matching_paths(cwd: str, typed: str) -> list[str]:
    """First what goes on from the typed folder, then files anywhere in the project that are not ignored."""
    anywhere = _anywhere(cwd, typed.lower()) if typed and not typed.startswith(("/", "~", "../")) else []
    return list(dict.fromkeys([*_in_folder(cwd, typed), *anywhere]))[:MOST_PATHS]


def _in_folder(cwd: str, typed: str) -> list[str]:
    folder, start = os.path.split(typed)
    with suppress(OSError), os.scandir(os.path.join(cwd, os.path.expanduser(folder))) as entries:
        return sorted(
            os.path.join(folder, entry.name) + "/" * entry.is_dir()
            for entry in entries
            if entry.name.lower().startswith(start.lower()) and (start or not entry.name.startswith("."))
        )
    return []


def _anywhere(cwd: str, typed: str) -> list[str]:
    """Those that hold the letters in order. A match in the file's own name is best, then an unbroken one."""

    def holds_letters(path: str) -> bool:
        letters = iter(path.lower())
        return all(letter in letters for letter in typed)

    def rank(path: str) -> tuple[bool, bool, int, str]:
        return typed not in os.path.basename(path).lower(), typed not in path.lower(), len(path), path

    return sorted(filter(holds_letters, _files(cwd, int(time.monotonic() // FRESH_SECONDS))), key=rank)[:MOST_PATHS]


@lru_cache(1)
def _files(cwd: str, period: int) -> list[str]:
    if not (ripgrep := find_program("rg")):
        return []
    command = [str(ripgrep), "--no-config", "--files", "--null", "--hidden", "--no-require-git", "--glob=!.git"]
    try:
        listed = subprocess.run(
            command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, timeout=LISTING_SECONDS
        ).stdout
    except subprocess.TimeoutExpired as slow:
        listed = slow.stdout or b""
    return os.fsdecode(listed).split("\0")[:-1]
