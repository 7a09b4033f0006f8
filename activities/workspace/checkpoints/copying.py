"""Fills a new worktree with a repository's files, byte for byte, so that no filter has to run."""

import asyncio
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from vamp.activities.base.journal import Operation
from vamp.activities.sandbox.paths import hidden_paths
from vamp.activities.workspace.checkpoints.applying import change_files
from vamp.activities.workspace.checkpoints.camera import Camera
from vamp.activities.workspace.checkpoints.changes import Change, Version, backwards, is_kept, is_under, on_disk
from vamp.activities.workspace.checkpoints.objects import Objects, in_thread
from vamp.activities.workspace.checkpoints.planning import plan
from vamp.activities.workspace.checkpoints.records import Record, record_file
from vamp.activities.workspace.checkpoints.store import Store
from vamp.activities.workspace.checkpoints.trees import changes_since_tree
from vamp.activities.workspace.files.disk import open_file
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import Git, GitError, user_git
from vamp.protocol.errors import VampError
from vamp.settings.home import data_dir

MOST_FILES = 500_000
MOST_BYTES = 10_000_000_000


async def copy_files(workspace: Workspace, git: Git, to: Path) -> None:
    """Those that are tracked, and those that nothing ignores."""
    private = {
        str(each) for each in (*hidden_paths(workspace.site), data_dir().resolve()) if not git.root.is_relative_to(each)
    }
    files = await _files(workspace, git, private)
    if len(files) > MOST_FILES or sum(each.st_size for each in files.values()) > MOST_BYTES:
        raise VampError(
            f"{git.root} is too large to copy: the limits are {MOST_FILES:,} files and {MOST_BYTES // 10**9} GB. "
            "Put what needs no copy in .gitignore."
        )
    await asyncio.to_thread(_copy, files, git.root, to)


async def _files(workspace: Workspace, git: Git, private: set[str]) -> dict[Path, os.stat_result]:
    names = await git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = await asyncio.to_thread(_present, git.root, names, private)
    for folder in [path for path, status in files.items() if stat.S_ISDIR(status.st_mode)]:
        if (folder / ".git").exists():  # a submodule or a nested repository, which becomes plain files
            with suppress(GitError):
                files |= await _files(workspace, await user_git(folder, workspace.site.env), private)
    return files


def _present(root: Path, names: list[str], private: set[str]) -> dict[Path, os.stat_result]:
    files = {}
    real = {folder for folder in {(root / name).parent for name in names} if os.path.realpath(folder) == str(folder)}
    for path in (root / name for name in names):
        if path.parent in real and not is_under(str(path), private):
            with suppress(FileNotFoundError, NotADirectoryError):
                files[path] = path.lstat()
    return files


def _copy(files: dict[Path, os.stat_result], root: Path, to: Path) -> None:
    for path, status in files.items():
        copy = to / path.relative_to(root)
        (copy if stat.S_ISDIR(status.st_mode) else copy.parent).mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            if stat.S_ISLNK(status.st_mode):
                copy.symlink_to(os.readlink(path))
            elif stat.S_ISREG(status.st_mode):
                with open_file(path) as source, copy.open("xb") as target:
                    shutil.copyfileobj(source, target)
                copy.chmod(status.st_mode & 0o777)


async def go_back(workspace: Workspace, store: Store, turn_ids: list[str], copy: Git, inside: Path) -> None:
    """Makes a copy of the workspace what the workspace was before the first of these turns."""
    records = [Record.load(record_file(workspace.site, id)) for id in turn_ids]
    if not (first := next((each for each in records if each != Record()), None)):
        return
    versions = await _versions_then(workspace, store, first)
    # An edit doesn't wait for the turn's first snapshot, which may therefore hold it.
    for change in backwards(change for record in records for change in record.changes):
        if versions.get(change.path, change.before) == change.before and (change.path in versions or not first.tree):
            versions[change.path] = change.after
    top, prefix = copy.root / inside, os.path.join(workspace.root, "")
    wanted = {
        str(top / name): version
        for path, version in versions.items()
        if path.startswith(prefix) and ".git" not in (name := path.removeprefix(prefix)).split("/") and is_kept(version)
    }

    def carry_out(git: Git) -> list[Change]:
        with Objects(git) as objects, tempfile.TemporaryDirectory(dir=git.root) as journal:
            changes = [Change(path, on_disk(path), version) for path, version in wanted.items()]
            steps = list(plan(objects, changes, {str(top)}).steps.values())
            change_files(git, Operation(Path(journal), "copy"), steps)
            return steps

    async with store.opened() as git:
        made = {step.path for step in await in_thread(lambda: carry_out(git)) if not step.before}
    for name in await copy.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard"):
        if str(path := copy.root / name) in made:  # a worktree has no ignored files
            path.unlink()


async def _versions_then(workspace: Workspace, store: Store, record: Record) -> dict[str, Version]:
    """Of the files that have changed since the turn began."""
    if record.tree:
        return {each.path: each.before for each in await changes_since_tree(store, workspace.site, record, record.tree)}
    if record.pruned or record.incomplete:
        raise VampError("There is no checkpoint of the files as they were then. Fork from a later message.")
    if not record.moment:
        return {}
    camera = Camera(workspace.site)
    async with store.opened() as git:
        await camera.take(git)
        return {path: change.before for path, change in (await camera.since(git, record.moment)).items()}
