"""Finds the source files that have changed. Servers leave that to their client."""

import asyncio
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.ripgrep import list_files
from vamp.settings.programs.languages import Language

CREATED, CHANGED, DELETED = 1, 2, 3  # as the protocol numbers them
LARGE_TREE = 500  # files
QUIET_SECONDS = 10

Stamp = tuple[int, int, int]


def stamp_of(path: Path | str) -> Stamp | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ctime_ns, found.st_size, found.st_ino


def only(extensions: Iterable[str], names: Iterable[str] = ()) -> list[str]:
    """ripgrep's options for these files, in any letter case. `--iglob` would override the ignore files."""
    endings = (re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", each) for each in extensions)
    return [*(f"--type-add=source:{each}" for each in (*(f"*{end}" for end in endings), *names)), "--type=source"]


class Watch:
    def __init__(self, root: Path, language: Language) -> None:
        self._root = root
        self._options = only(language.files, language.manifests)
        self._stamps: dict[str, Stamp | None] | None = None
        self._scanned: tuple[object, float] = None, 0.0  # in which era, and when

    async def changes(self, workspace: Workspace, era: object) -> dict[Path, int]:
        """Since the last call. A large tree is not scanned again within one era."""
        if self._stamps and len(self._stamps) > LARGE_TREE and self._is_quiet(era):
            return {}
        names = await list_files(workspace, self._root, *self._options)
        stamps, changes = await asyncio.to_thread(self._compare, names)
        self._stamps, self._scanned = stamps, (era, time.monotonic())
        return changes

    def _compare(self, names: list[str]) -> tuple[dict[str, Stamp | None], dict[Path, int]]:
        now = {name: stamp_of(f"{self._root}/{name}") for name in names}
        before = now if self._stamps is None else self._stamps
        kinds = {name: CHANGED if name in before else CREATED for name in now if now[name] != before.get(name)}
        kinds |= dict.fromkeys(before.keys() - now.keys(), DELETED)
        return now, {self._root / name: kind for name, kind in kinds.items()}

    def _is_quiet(self, era: object) -> bool:
        return self._scanned[0] == era and time.monotonic() - self._scanned[1] <= QUIET_SECONDS
