"""Git worktrees that start from the user's current files, and hand their changes back."""

import asyncio
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vamp.activities.base.journal import Operation
from vamp.activities.workspace.checkpoints.applying import Unfinished
from vamp.activities.workspace.checkpoints.changes import Change
from vamp.activities.workspace.checkpoints.copying import copy_files, go_back
from vamp.activities.workspace.checkpoints.filters import filtered, mark_absent, mark_untouched
from vamp.activities.workspace.checkpoints.resource import Checkpoints
from vamp.activities.workspace.checkpoints.store import Store
from vamp.activities.workspace.checkpoints.trees import Committer, compare
from vamp.activities.workspace.checkpoints.turns import Turns
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import FROM_USER, OWN_IDENTITY, PLAIN_DIFF, Git, identity, joined, user_git
from vamp.protocol.base import Model, stable_id
from vamp.protocol.errors import VampError
from vamp.settings.home import data_dir, write_private
from vamp.settings.repository import pointer


class Worktree(Model):
    """Noted beside the worktree, where its commands cannot write."""

    root: Path
    inside: Path  # the workspace, relative to the root
    repository: Path  # the user's git directory
    env: dict[str, str]
    head: str
    branch: str | None
    base: str | None = None  # the snapshot that it started from; None until it is complete

    @property
    def store(self) -> Store:
        return Store(self.root.parent / ".store", self.root)

    def save(self) -> None:
        write_private(self.root.parent / ".worktree.json", self.model_dump_json().encode(), sync=True)

    def registrations(self) -> list[Path]:
        notes = self.repository.glob("worktrees/*/gitdir")
        return [note.parent for note in notes if pointer(note) == self.root / ".git"]

    async def git(self) -> Git:
        """Goes by the repository's note of the worktree, since commands can change the worktree's own `.git`."""
        if not (folders := self.registrations()):
            raise VampError(f"{self.repository} no longer knows the worktree {self.root}.")
        return await user_git(self.root, self.env, folders[0])

    async def snapshot(self) -> str:
        return await (await Committer.of(self.store, self.env)).take()

    async def diff(self, *form: str) -> str:
        now = await self.snapshot()
        async with self.store.opened() as git:
            return (await git("diff-tree", *form, *PLAIN_DIFF, self.base or now, now)).decode(errors="replace")

    async def changes(self) -> list[Change]:
        now = await self.snapshot()
        async with self.store.opened() as git:
            return await compare(git, Path(), self.base or now, now)


async def create_worktree(
    checkpoints: Checkpoints, workspace: Workspace, name: str, *, undo: Sequence[str] = (), branch: str | None = None
) -> Path:
    """Returns its folder that matches the workspace. With `undo`, the files are those from before these turns."""
    git = await user_git(workspace.root, workspace.site.env)
    folder = (
        _all_worktrees()
        / f"{re.sub(r'[^A-Za-z0-9_-]', '-', name)[:40]}-{stable_id(workspace.site.home.root, workspace.root, name)[:8]}"
    )
    if (earlier := _load(folder)) and earlier.base and earlier.root.is_dir():
        return earlier.root / earlier.inside
    await remove_worktree(folder)
    if branch and await git("rev-parse", "-q", "--verify", f"refs/heads/{branch}", ok=(0, 1)):
        raise VampError(f"The branch {branch} exists already.")
    tree = Worktree(
        root=folder / (git.root.name.lstrip(".") or "files"),
        inside=workspace.root.relative_to(git.root),
        repository=git.root / await git.line("rev-parse", "--git-common-dir"),
        env={key: workspace.site.env[key] for key in FROM_USER if key in workspace.site.env},
        head=await git.line("rev-parse", "-q", "--verify", "HEAD", ok=(0, 1))
        or await git.using(OWN_IDENTITY).line("commit-tree", "-m", "Start", await git.line("mktree")),
        branch=branch,
    )
    tree.save()
    try:
        async with checkpoints.adding_worktree:
            await git(
                "worktree",
                "add",
                "-q",
                "--no-checkout",
                *(("-b", branch) if branch else ("--detach",)),
                tree.root,
                tree.head,
            )
        copy = (await tree.git()).using({"index.sparse": "false", "core.splitIndex": "false"})
        await copy("read-tree", "HEAD")
        await copy_files(workspace, git, tree.root)
        (tree.root / tree.inside).mkdir(parents=True, exist_ok=True)
        await mark_absent(git, copy)
        await mark_untouched(git, copy)
        await go_back(workspace, checkpoints.store_of(workspace), list(undo), copy, tree.inside)
        tree.base = await tree.snapshot()
    except (VampError, OSError) as error:
        await remove_worktree(folder)
        raise VampError(f"Could not make a worktree. {error}") from None
    tree.save()
    return tree.root / tree.inside


async def start_afresh(path: Path) -> None:
    """Its changes count from its files as they are now."""
    tree = _existing(path)
    tree.base = await tree.snapshot()
    tree.save()


async def worktree_diff(path: Path) -> str:
    """All that has changed since it was made, committed or not."""
    return await _existing(path).diff("-p")


async def worktree_size(path: Path) -> tuple[int, int, int]:
    """Of its diff: files, lines added and lines removed."""
    rows = [line.split("\t") for line in (await _existing(path).diff("-r", "--numstat")).split("\n") if line]
    added, removed = (sum(int(row[side]) for row in rows if row[side].isdigit()) for side in (0, 1))
    return len(rows), added, removed


async def apply_worktree(path: Path, turns: Turns, operation: Operation, turn_id: str) -> None:
    """Merges its changes into the workspace of `turns`, which matches `path`, as the work of that turn."""
    tree, root = _existing(path), turns.workspace.root
    for _ in tree.inside.parts:
        root = root.parent
    changes = [change._replace(path=str(root / change.path)) for change in await tree.changes()]
    try:
        await turns.adopt(operation, turn_id, changes, tree.store)
    except Unfinished:
        raise
    except VampError as error:
        raise VampError(f"{error}\nThe changes are kept in {path}") from None


async def commit_worktree(path: Path, message: str) -> str | None:
    """Commits the files that changed since it was made. Returns the last commit's id, or None if it has no new one."""
    tree = _existing(path)
    git, names = await tree.git(), [change.path for change in await tree.changes()]
    for name, driver in (await filtered(git, names)).items():  # it may be what encrypts the file
        raise VampError(f"{name} needs git's `{driver}` filter, which vamp doesn't run. Commit it yourself in {path}")
    skipped = {line[2:] for line in await git.names("ls-files", "-z", "-t") if line[0] == "S"}.intersection(names)
    await git("update-index", "-z", "--no-skip-worktree", "--stdin", input=joined(skipped))
    await git("update-index", "-z", "--add", "--remove", "--replace", "--stdin", input=joined(names))
    content, (head, committed) = (
        await git.line("write-tree"),
        (await git.line("rev-parse", "HEAD", "HEAD^{tree}")).split(),
    )
    if content != committed:
        git = git.using(OWN_IDENTITY | await identity(git))
        head = await git.line(
            "commit-tree", "--no-gpg-sign", "-p", head, content, input=f"{message}\n".encode(errors="replace")
        )
        await git("update-ref", "HEAD", head)
    return None if head == tree.head else head


async def remove_worktree(path: Path) -> None:
    """Its branch stays, unless nothing was committed on it."""
    if not (tree := _load(path)):
        return
    tree.base = None
    tree.save()
    for folder in (*tree.registrations(), tree.root, tree.store.folder):
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    if tree.branch:
        with suppress(VampError):
            git = await user_git(tree.root.parent, tree.env, tree.repository)
            await git("update-ref", "-d", f"refs/heads/{tree.branch}", tree.head)
    await asyncio.to_thread(shutil.rmtree, tree.root.parent, ignore_errors=True)


def _all_worktrees() -> Path:
    return data_dir().resolve() / "worktrees"


def _load(path: Path) -> Worktree | None:
    with suppress(FileNotFoundError, ValueError, IndexError):
        folder = _all_worktrees() / path.resolve().relative_to(_all_worktrees()).parts[0]
        return Worktree.model_validate_json((folder / ".worktree.json").read_bytes())
    return None


def _existing(path: Path) -> Worktree:
    if not (tree := _load(path)) or not tree.base or not tree.root.is_dir():
        raise VampError(f"{path} is not a worktree of vamp's, or has been removed.")
    return tree
