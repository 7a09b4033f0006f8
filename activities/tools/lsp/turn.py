"""The source files that a turn has changed, by a tool or by a command, and those that depend on them."""

import asyncio
from pathlib import Path

from vamp.activities.tools.lsp.dependents import importers
from vamp.activities.tools.lsp.watch import only, stamp_of
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.ripgrep import list_files
from vamp.protocol.events import ToolResult
from vamp.protocol.views import turn_starts
from vamp.settings.programs.languages import LANGUAGES, language_of

MOST_FOLLOWED = 40  # changed files whose dependents are looked for


async def affected(workspace: Workspace) -> list[Path]:
    """The changed ones come first."""
    if not (starts := turn_starts(list(workspace.events))):
        return []
    results = (each.data for each in workspace.events if each.seq > starts[-1].seq)
    edits = (each.details for each in results if isinstance(each, ToolResult) and each.details.diff)
    changed = [Path(name) for details in edits for name in details.seen]  # also those that are ignored, or gone
    sources = only(extension for language in LANGUAGES for extension in language.files)
    for root in workspace.roots:
        names = await list_files(workspace, root, *sources)
        changed += await asyncio.to_thread(_newer, root, names, starts[-1].timestamp.timestamp())
    changed = [path for path in dict.fromkeys(changed) if language_of(path) and workspace.is_inside(path)]
    found = list(changed)
    for path in changed[:MOST_FOLLOWED]:
        found += await importers(workspace, workspace.root_of(path), path)
    return [path for path in dict.fromkeys(found) if path.is_file() and not workspace.is_private(path)]


def _newer(root: Path, names: list[str], than: float) -> list[Path]:
    return sorted(root / name for name in names if (stamp := stamp_of(f"{root}/{name}")) and stamp[0] > than * 1e9)
