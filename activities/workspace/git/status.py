"""What has changed in the user's repository, as far as the model may see it."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.paths import is_secret
from vamp.activities.workspace.files.diffs import MOST_DIFF, capped, diff
from vamp.activities.workspace.files.disk import content_of
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import PLAIN_DIFF, Git, literal, user_git
from vamp.protocol.errors import VampError

# Looking inside a submodule would run git there, with that repository's own filters.
NOT_INSIDE_SUBMODULES = "--ignore-submodules=dirty"
MOST_ENTRIES = 300


@dataclass(frozen=True)
class Entry:
    code: str  # git's two letters: the index, then the file
    path: Path

    @property
    def untracked(self) -> bool:
        return self.code == "??"

    @property
    def staged(self) -> bool:
        return self.code[0] not in " ?"


async def repository(workspace: Workspace) -> Git:
    try:
        return await user_git(workspace.root, workspace.site.env)
    except VampError as error:
        raise ToolError(str(error)) from None


def scope(workspace: Workspace, git: Git, name: str) -> Path:
    if not (path := workspace.readable(name, follow=False)).is_relative_to(git.root):
        raise ToolError(f"{name} is not in the workspace's repository.")
    return path


async def status(workspace: Workspace, git: Git, *within: Path, untracked: str = "all") -> tuple[str, list[Entry]]:
    """The line about the branch, and the changed files."""
    options = ("--porcelain", "-z", "--branch", "--no-renames", f"--untracked-files={untracked}", NOT_INSIDE_SUBMODULES)
    branch, *lines = await git.names("status", *options, "--", *map(literal, within))

    def entries() -> list[Entry]:
        found = (Entry(line[:2], git.root / line[3:]) for line in lines)
        return [entry for entry in found if not is_secret(workspace.site, entry.path)]

    return branch, await asyncio.to_thread(entries)


def listing(workspace: Workspace, entries: list[Entry]) -> str:
    lines = [f"{each.code} {workspace.shown(each.path)}{'/' * each.path.is_dir()}" for each in entries[:MOST_ENTRIES]]
    if len(entries) > MOST_ENTRIES:
        lines.append(f"[{len(entries) - MOST_ENTRIES:,} more]")
    return "\n".join(lines)


async def patch(workspace: Workspace, git: Git, entries: list[Entry], *options: str, asked: Path | None = None) -> str:
    """The diff of these files. Of a private one it gives only the name, unless the gate has been `asked` about it."""
    private = [each for each in entries[:MOST_ENTRIES] if each.path != asked and workspace.is_private(each.path)]
    visible = [each for each in entries[:MOST_ENTRIES] if each not in private]
    text = "".join(f"[{workspace.shown(each.path)} has changed, but is private]\n" for each in private)
    if tracked := [literal(each.path) for each in visible if not each.untracked]:
        inside = workspace.root.relative_to(git.root)
        relative = f"--relative={inside}/" if inside.parts else "--no-relative"
        options = (*PLAIN_DIFF, NOT_INSIDE_SUBMODULES, "--submodule=short", relative, *options)
        text += (await git.using({"core.bigFileThreshold": "5m"})("diff", *options, "--", *tracked)).decode(
            errors="replace"
        )
    for each in visible:
        if each.untracked and len(text) < MOST_DIFF:
            text += await asyncio.to_thread(_new_file, workspace.shown(each.path), each.path)
    if len(entries) > MOST_ENTRIES:
        text += f"[{len(entries) - MOST_ENTRIES:,} more files have changed]\n"
    return capped(text)


def _new_file(name: str, path: Path) -> str:
    with suppress(OSError):
        return diff(name, None, os.fsencode(os.readlink(path)) if path.is_symlink() else content_of(path))
    return f"[{name} is new]\n"
