"""Changes, as people read them."""

from collections.abc import Iterable
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import Change, bits_of, by_file, is_kept, mode_of, object_of
from vamp.activities.workspace.checkpoints.objects import Objects
from vamp.activities.workspace.checkpoints.planning import as_in_git
from vamp.activities.workspace.files.diffs import diff
from vamp.activities.workspace.files.disk import MOST_EDIT_BYTES
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import Git

MOST_NAMES = 10
MOST_DIFF = 5_000_000  # characters


def listed(workspace: Workspace, paths: Iterable[str]) -> str:
    paths = sorted(paths)
    rest = f" and {len(paths) - MOST_NAMES:,} more" if len(paths) > MOST_NAMES else ""
    return ", ".join(workspace.shown(Path(path)) for path in paths[:MOST_NAMES]) + rest


def as_diff(workspace: Workspace, store: Git, changes: Iterable[Change]) -> str:
    wanted = [each for chain in by_file(changes).values() for each in chain if any(map(object_of, each[1:]))]
    parts: list[str] = []
    room = MOST_DIFF
    with Objects(store) as objects:
        for change in wanted:
            if room < 0:
                return "".join(parts) + f"[{len(wanted) - len(parts):,} more files are not shown]\n"
            parts.append(_one(objects, workspace.shown(Path(change.path)), change))
            room -= len(parts[-1])
    return "".join(parts)


def _one(objects: Objects, name: str, change: Change) -> str:
    title, versions = f"diff --git a/{name} b/{name}\n", change[1:]
    if not all(map(is_kept, versions)) or max(map(objects.size, versions)) > MOST_EDIT_BYTES:
        return f"{title}Binary files a/{name} and b/{name} differ\n"
    old, new = (object_of(each) and mode_of(as_in_git(each)) for each in versions)
    if old == new and bits_of(change.before) != bits_of(change.after):
        old, new = (f"10{bits_of(each):04o}" for each in versions)
    if old and new:
        modes = f"old mode {old}\nnew mode {new}\n" * (old != new)
    else:
        modes = f"new file mode {new}\n" if new else f"deleted file mode {old}\n"
    before, after = (objects.read(each) if object_of(each) else None for each in versions)
    return f"{title}{modes}{diff(name, before, after, to_apply=True) if before != after else ''}"
