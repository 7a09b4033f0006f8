"""Diffs of the user's repository, as far as the model may see them."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from vamp.activities.workspace.files.diffs import MOST_DIFF, capped, diff
from vamp.activities.workspace.files.disk import content_of
from vamp.activities.workspace.git.calls import PLAIN_DIFF, Git, literal
from vamp.activities.workspace.git.repository import Repository
from vamp.activities.workspace.git.status import FILTER_SECONDS, MOST_ENTRIES, NOT_INSIDE_SUBMODULES, Entry, Status
from vamp.protocol.errors import VampError


async def changes(status: Status, *, staged: bool, asked: Path) -> str:
    """The staged or the unstaged ones, in submodules too."""
    entries = [each for each in status.entries if (each.staged if staged else each.unstaged)]
    text = await patch(status.repository, entries, *["--cached"] * staged, asked=asked)
    for each in status.entries:
        if each.inside and len(text) < MOST_DIFF:
            text += await changes(each.inside, staged=staged, asked=asked)
    return text


async def patch(repository: Repository, entries: list[Entry], *options: str, asked: Path | None = None) -> str:
    """The diff of these files. Of a private one it gives only the name, unless the gate has been `asked` about it."""
    workspace, first = repository.workspace, entries[:MOST_ENTRIES]
    private = [each.path for each in first if each.path != asked and workspace.is_private(each.path)]
    visible = [each for each in first if each.path not in private]
    tracked = [each.path for each in visible if not each.untracked]
    filtered = [] if "--cached" in options else await repository.filtered(tracked)
    text = "".join(f"[{workspace.shown(path)} has changed, but is private]\n" for path in private)
    text += await _diff(repository, [path for path in tracked if path not in filtered], options, filters=False)
    text += await _diff(repository, filtered, options, filters=True)
    for each in visible:
        if each.untracked and len(text) < MOST_DIFF:
            text += await asyncio.to_thread(_new_file, workspace.shown(each.path), each.path)
    if len(entries) > MOST_ENTRIES:
        text += f"[{len(entries) - MOST_ENTRIES:,} more files have changed]\n"
    return capped(text)


async def _diff(repository: Repository, paths: list[Path], options: tuple[str, ...], *, filters: bool) -> str:
    if not paths:
        return ""
    words = ("diff", *PLAIN_DIFF, NOT_INSIDE_SUBMODULES, "--submodule=short", *_naming(repository, paths), *options)
    try:
        async with asyncio.timeout(FILTER_SECONDS):
            git: Git = await repository.with_filters() if filters else repository.git
            output = await git.using({"core.bigFileThreshold": "5m"})(*words, "--", *map(literal, paths))
    except (VampError, TimeoutError) as error:  # a filter cannot run, or a partial clone lacks the old version
        names, cause = ", ".join(map(repository.workspace.shown, paths)), str(error) or "it took too long"
        if filters:
            plain = await _diff(repository, paths, options, filters=False)
            return f"[The filter of {names} could not run, so this compares the bytes: {cause}]\n{plain}"
        return f"[{names} changed, but git cannot show how: {cause}]\n"
    return output.decode(errors="replace")


def _naming(repository: Repository, paths: list[Path]) -> list[str]:
    """Options that make a diff name files as the other tools do."""
    workspace, root = repository.workspace.root, repository.root
    if root != workspace and root.is_relative_to(workspace):
        inside = root.relative_to(workspace)
        return ["--no-relative", f"--src-prefix=a/{inside}/", f"--dst-prefix=b/{inside}/"]
    if root != workspace and all(path.is_relative_to(workspace) for path in paths):
        return [f"--relative={workspace.relative_to(root)}/"]
    return ["--no-relative"]


def _new_file(name: str, path: Path) -> str:
    with suppress(OSError):
        return diff(name, None, os.fsencode(os.readlink(path)) if path.is_symlink() else content_of(path))
    return f"[{name} is new]\n"
