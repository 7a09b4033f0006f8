"""Finds the source files that have changed. Servers leave that to their client."""

import asyncio
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from vamp.activities.steps.session import Session
from vamp.activities.tools.registry import builtin_tools
from vamp.activities.workspace.files.ripgrep import list_files
from vamp.protocol.events import ToolResult, UserMessage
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
        self._scanned = "", 0, 0.0  # for which session, at which of its events, when

    async def changes(self, session: Session) -> dict[Path, int]:
        """Since the last call. A large tree is not scanned again while the session does nothing but read."""
        if self._stamps and len(self._stamps) > LARGE_TREE and self._is_quiet(session):
            return {}
        seq, names = session.log.tree.seq, await list_files(session, self._root, *self._options)
        stamps, changes = await asyncio.to_thread(self._compare, names)
        self._stamps, self._scanned = stamps, (session.id, seq, time.monotonic())
        return changes

    def _compare(self, names: list[str]) -> tuple[dict[str, Stamp | None], dict[Path, int]]:
        now = {name: stamp_of(f"{self._root}/{name}") for name in names}
        before = now if self._stamps is None else self._stamps
        kinds = {name: CHANGED if name in before else CREATED for name in now if now[name] != before.get(name)}
        kinds |= dict.fromkeys(before.keys() - now.keys(), DELETED)
        return now, {self._root / name: kind for name, kind in kinds.items()}

    def _is_quiet(self, session: Session) -> bool:
        id, seq, when = self._scanned
        if id != session.id or time.monotonic() - when > QUIET_SECONDS:
            return False
        reads = {tool.name for tool in builtin_tools() if tool.effect == "read"}
        return all(
            data.tool_name in reads if isinstance(data := event.data, ToolResult) else not isinstance(data, UserMessage)
            for event in session.log.tree.after(seq)
        )
