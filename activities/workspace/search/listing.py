"""A folder as a tree."""

import asyncio
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from vamp.activities.base.results import Output, ToolError
from vamp.activities.sandbox.paths import is_secret
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.text import printable
from vamp.activities.workspace.search.scope import Scope

MOST_ENTRIES = 500


async def list_folder(workspace: Workspace, folder: Path, depth: int) -> Output:
    if not folder.is_dir():
        raise ToolError(f"{workspace.shown(folder)} is not a folder.")
    return await asyncio.to_thread(_tree, workspace, folder, await Scope.of(workspace, folder).files(), depth)


def _tree(workspace: Workspace, root: Path, files: list[str], depth: int) -> Output:
    visible, counts = set(files), Counter[Path]()
    for parent, count in Counter(map(os.path.dirname, files)).items():
        counts.update(dict.fromkeys((Path(parent), *Path(parent).parents), count))
    # Level by level, so that a crowded subfolder cannot push out its parent's neighbours.
    rows: dict[Path, str] = {}
    level = [Path()]
    while level and len(level[0].parts) < depth and len(rows) <= MOST_ENTRIES:
        parents, level = level, []
        for path, entry in (each for parent in parents for each in _entries(root, parent)):
            if len(rows) > MOST_ENTRIES:
                break
            if str(path) in visible:
                rows[path] = ""
            elif path in counts:
                rows[path] = f"/ ({counts[path]:,} file{'s' * (counts[path] != 1)})"
                level.append(path)
            elif entry.is_symlink():
                rows[path] = f" -> {os.readlink(entry)}"
            elif entry.is_dir() and not _entries(root, path) and not is_secret(workspace.site, root / path):
                rows[path] = "/ (empty)"
    lines = [f"{'  ' * (len(path.parts) - 1)}{path.name}{rows[path]}" for path in sorted(list(rows)[:MOST_ENTRIES])]
    if truncated := len(rows) > MOST_ENTRIES:
        lines.append(f"[Only {MOST_ENTRIES} entries are shown: list a subfolder, or use file_search]")
    return Output(content=printable("\n".join(lines)) or "[No files]", truncated=truncated)


def _entries(root: Path, folder: Path) -> list[tuple[Path, os.DirEntry[str]]]:
    with suppress(OSError), os.scandir(root / folder) as entries:
        return [(folder / entry.name, entry) for entry in sorted(entries, key=lambda entry: entry.name)]
    return []
