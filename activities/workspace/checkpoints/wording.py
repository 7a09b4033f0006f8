"""Changes, as people read them."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import Change, Version, by_file, mode_of
from vamp.activities.workspace.checkpoints.restoring import batches
from vamp.activities.workspace.checkpoints.store import get
from vamp.activities.workspace.files.diffs import diff
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import Git

MOST_NAMES = 10
MOST_DIFF = 5_000_000  # characters


def listed(workspace: Workspace, paths: Iterable[str]) -> str:
    paths = sorted(paths)
    rest = f" and {len(paths) - MOST_NAMES:,} more" if len(paths) > MOST_NAMES else ""
    return ", ".join(workspace.shown(Path(path)) for path in paths[:MOST_NAMES]) + rest


async def as_diff(workspace: Workspace, git: Git, changes: Iterable[Change]) -> str:
    wanted = [change for chain in by_file(changes).values() for change in chain]
    parts: list[str] = []
    room = MOST_DIFF
    for batch in batches(wanted):
        contents = await get(git, (version for change in batch for version in change[1:]))
        for change in batch:
            if room < 0:
                return "".join(parts) + f"[{len(wanted) - len(parts):,} more files are not shown]\n"
            parts.append(await asyncio.to_thread(_one, workspace.shown(Path(change.path)), change, contents))
            room -= len(parts[-1])
    return "".join(parts)


def _one(name: str, change: Change, contents: dict[Version, bytes]) -> str:
    old, new = (version and mode_of(version) for version in change[1:])
    if old and new:
        modes = f"old mode {old}\nnew mode {new}\n" * (old != new)
    else:
        modes = f"new file mode {new}\n" if new else f"deleted file mode {old}\n"
    before, after = contents.get(change.before), contents.get(change.after)
    return f"diff --git a/{name} b/{name}\n{modes}{diff(name, before, after, to_apply=True) if before != after else ''}"
