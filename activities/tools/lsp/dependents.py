"""The files that a change may break. Servers don't say, so this goes by the names that the change touches."""

import asyncio
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from vamp.activities.tools.lsp.source import source_or_none
from vamp.activities.tools.lsp.symbols import files_holding, names_at, nearest_first
from vamp.activities.workspace.files.paths import Workspace
from vamp.settings.programs.languages import language_of

MOST_NAMES = 200


async def dependents(workspace: Workspace, root: Path, old_texts: Mapping[Path, str | None]) -> list[Path]:
    """The likeliest come first: those that name both the changed file and something in it that has changed."""
    likely: list[Path] = []
    possible: list[Path] = []
    for path, old in old_texts.items():
        if old is None:
            continue  # nothing could use a file that wasn't there
        changed, around = await asyncio.to_thread(_touched, path, old)
        if not (changed or around):
            continue
        near, direct, indirect = await asyncio.gather(
            importers(workspace, root, path),
            files_holding(workspace, root, sorted(changed)[:MOST_NAMES], path),
            files_holding(workspace, root, sorted(around)[:MOST_NAMES], path),
        )
        likely += [*(each for each in near if each in direct), *(each for each in near if each in indirect)]
        possible += nearest_first(direct, path) if path.exists() else near
    return [path for path in dict.fromkeys(likely + possible) if not (path in old_texts or workspace.is_private(path))]


async def importers(workspace: Workspace, root: Path, path: Path) -> list[Path]:
    """The files that name this one or its package, and those that share its names with no import."""
    language = language_of(path)
    packaged = bool(language and language.shares_folder)
    is_front = path.stem in ("__init__", "index", "init", "mod")
    names = [path.parent.name] * (packaged or is_front) + [path.stem] * (not is_front)
    found = await files_holding(workspace, root, names, path)
    if packaged:
        found |= {each for each in path.parent.glob(f"*{path.suffix}") if each.is_file(follow_symlinks=False)}
    return nearest_first(found - {path}, path)


def _touched(path: Path, old: str) -> tuple[set[str], set[str]]:
    """The names on the lines that are gone, and those of the declarations that have lost or gained a line."""
    before, after = old.split("\n"), (source_or_none(path) or "").split("\n")
    lines, pairs = set(after), set(pairwise([None, *after, None]))
    gone = {row for row, line in enumerate(before) if line not in lines}
    parted = {row for row, pair in enumerate(pairwise([*before, None])) if pair not in pairs}
    return names_at(path, old, gone, gone | parted) if gone or parted else (set(), set())
