"""Finds and reads AGENTS.md files."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from vamp.activities.models.inputs import Situation
from vamp.protocol.errors import UsageError
from vamp.settings.userfiles import read_text

NAMES = ("AGENTS.md", "agents.md", "Agents.md", "CLAUDE.md", "claude.md")
PROSE = (".md", ".mdc", ".txt", ".rst")
MOST_CHARACTERS = 64_000


def standing_folders(home: Path, workspace: Path) -> dict[Path, Path | None]:
    """The user's own, then those from the repository's root to the workspace, each with where its links may lead."""
    above = [workspace, *workspace.parents]
    root = next((folder for folder in above if os.path.lexists(folder / ".git")), workspace)
    return {home: None} | dict.fromkeys(above[above.index(root) :: -1], root)


def folders_on_the_way(situation: Situation, paths: Iterable[str]) -> dict[Path, Path]:
    """The folders that lead to these paths, within the folders that are open to the agent."""
    roots, found = [situation.workspace, *map(Path, situation.add_dirs)], dict[Path, Path]()
    for path in paths:
        resolved = Path(os.path.realpath(situation.workspace / path.replace("\0", "")))
        for root in filter(resolved.is_relative_to, roots):
            depth = len(resolved.parts) - len(root.parts)
            found |= dict.fromkeys((resolved, *resolved.parents[:depth]), root)
    return found


def instructions_in(folder: Path, bounds: Path | None, workspace: Path, notice: Callable[[str], None]) -> str | None:
    """The folder's instructions, marked for the model."""
    file = next((file for name in NAMES if os.path.lexists(file := folder / name)), None)
    if file is None:
        return None
    target = Path(os.path.realpath(file))
    # A cloned repository can hold a link to any file of the user's, such as a key or the project's own `.env`.
    if bounds and not (target.is_relative_to(os.path.realpath(bounds)) and target.suffix.lower() in PROSE):
        notice(f"{file} is ignored: it is a link, and not to a text document inside the project.")
        return None
    try:
        text = read_text(target).strip()
    except UsageError as error:
        notice(f"Instructions are ignored. {error}")
        return None
    if len(text) > MOST_CHARACTERS:
        notice(f"{file} is long: the model gets its first {MOST_CHARACTERS:,} characters.")
        text = f"{text[:MOST_CHARACTERS]}\n[The file goes on.]"
    name = file.relative_to(workspace) if file.is_relative_to(workspace) else file
    shown = os.fsencode(name).decode(errors="replace")
    return f'<instructions file="{shown}">\n{text}\n</instructions>' if text else None
