"""Commits a folder's files to a store as git sees them, without the ignored ones. A worktree's work is such a diff."""

import asyncio
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.paths import hidden_paths
from vamp.activities.workspace.checkpoints.changes import GIT_FILE, Change, is_under
from vamp.activities.workspace.checkpoints.records import Record
from vamp.activities.workspace.checkpoints.store import NO_COMMIT, Store
from vamp.activities.workspace.files.disk import content_of
from vamp.activities.workspace.git.calls import Git, GitError, joined, literal, user_git
from vamp.protocol.errors import VampError
from vamp.settings.home import write_private

TRIES = 3  # git gives up on a file that changes as it is read
MANY = 200  # files, which are then written as one pack


@dataclass
class Committer:
    store: Store
    root: Path  # the top of the user's repository, if any, so that the ignore files above the workspace count
    hidden: set[str] = field(default_factory=set)  # relative to the root, as are all names below
    ignored: bytes = b""  # patterns from outside the work tree
    forced: list[str] = field(default_factory=list)  # tracked by the user though ignored

    @classmethod
    async def of(cls, store: Store, env: Mapping[str, str], hidden: Iterable[Path] = ()) -> Committer:
        self = cls(store, store.workspace)
        with suppress(VampError, OSError):  # without a repository that works, it is a plain folder
            await self._follow(await user_git(store.workspace, env), env)
        self.hidden = {str(path.relative_to(self.root)) for path in hidden if path.is_relative_to(self.root)}
        return self

    async def _follow(self, git: Git, env: Mapping[str, str]) -> None:
        inside = self.store.workspace.relative_to(git.root)
        if inside.parts and await git("check-ignore", "--no-index", "--", f"./{inside}", ok=(0, 1)):
            return
        config = env.get("XDG_CONFIG_HOME") or f"{env.get('HOME', '')}/.config"
        *files, self.forced = await asyncio.gather(
            git.line("config", "--path", "--default", f"{config}/git/ignore", "core.excludesFile"),
            git.line("rev-parse", "--git-path", "info/exclude"),
            git.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "--", literal(inside)),
        )
        self.root = git.root
        for name in files:
            with suppress(OSError):
                self.ignored += (content_of((git.root / str(name)).resolve()) or b"").removeprefix(
                    b"\xef\xbb\xbf"
                ) + b"\n"

    async def take(self) -> str:
        async with self.store.opened() as git:
            git = replace(git, root=self.root, env={**git.env, "GIT_WORK_TREE": str(self.root)})
            self._prepare()
            for _ in range(TRIES - 1):
                with suppress(GitError):
                    return await self._take(git)
            self._start_afresh()
            return await self._take(git)

    def _prepare(self) -> None:
        names = sorted(self.hidden)
        patterns = self.ignored + os.fsencode(
            "".join("/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", each) + "\n" for each in names)
        )
        if content_of(self.store.folder / "root") != os.fsencode(self.root):
            self._start_afresh()
            write_private(self.store.folder / "root", os.fsencode(self.root))
        if content_of(self.store.folder / "info/exclude") != patterns:
            write_private(self.store.folder / "info/exclude", patterns)

    def _start_afresh(self) -> None:
        (self.store.folder / "index").unlink(missing_ok=True)
        write_private(self.store.folder / "HEAD", NO_COMMIT, sync=True)

    async def _take(self, git: Git) -> str:
        entries = await self._status(git)
        changed = [name for name, code in entries.items() if code[1] != " "] + self.forced
        changed = [name for name in changed if not is_under(name, self.hidden)]
        present = {name for name in changed if _is_file(self.root / name)}
        if gone := [name for name in changed if name not in present]:
            await git("update-index", "-z", "--force-remove", "--stdin", input=joined(gone))
        if present:
            adding = git.using({"core.bigFileThreshold": "1"}) if len(present) > MANY and await _packs(git) else git
            await adding(
                "update-index", "-z", "--add", "--remove", "--replace", "--stdin", input=joined(sorted(present))
            )
        commit = (self.store.folder / "HEAD").read_text().strip()
        if changed or entries or commit.startswith("ref:"):
            commit = await git.line("commit-tree", await git.line("write-tree"))
            await asyncio.to_thread(write_private, self.store.folder / "HEAD", f"{commit}\n".encode(), sync=True)
        return commit

    async def _status(self, git: Git) -> dict[str, str]:
        """Git's two letters for each path that isn't as in the last snapshot."""
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames")
        scope, entered = literal(self.store.workspace.relative_to(self.root)), set[str]()
        while True:
            entries = {line[3:]: line[:2] for line in await git.names("status", *options, "--", scope)}
            nested = {name for name, code in entries.items() if code == "??" and name.endswith("/")} - entered
            if not nested:
                return entries
            # Git walks a nested repository as any other folder once the index has an entry in it.
            entered |= nested
            empty = await git.line("hash-object", "-w", "--stdin")
            await git(
                "update-index",
                "-z",
                "--index-info",
                input=joined(f"{GIT_FILE} {empty}\t{each}.vamp-entry" for each in nested),
            )


def _is_file(path: Path) -> bool:
    return (path.is_symlink() or path.is_file()) and os.path.realpath(path.parent) == str(path.parent)


async def _packs(git: Git) -> bool:
    """Before 2.37, each file would get a pack of its own."""
    return [int(each) for each in re.findall(r"\d+", await git.line("version"))[:2]] >= [2, 37]


async def compare(git: Git, root: Path, before: str, after: str) -> list[Change]:
    """What differs between two snapshots."""
    fields = [] if before == after else await git.names("diff-tree", "-r", "-z", "--no-renames", before, after)
    changes = []
    for line, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, kind = line[1:].split()
        versions = (None if kind == "A" else f"{old_mode} {old}", None if kind == "D" else f"{new_mode} {new}")
        changes.append(Change(os.path.join(root, name), *versions))
    return changes


async def changes_since_tree(store: Store, site: Site, record: Record, tree: str) -> list[Change]:
    """For a checkpoint of 0.1.0, which was such a commit."""
    committer = await Committer.of(store, site.env, [*hidden_paths(site), *map(Path, record.not_in_tree)])
    if str(committer.root) != record.tree_root:
        raise VampError("The folder has become part of another repository since its checkpoint.")
    now, unseen = await committer.take(), set(record.not_in_tree)
    async with store.opened() as git:
        changes = await compare(git, committer.root, tree, now)
    return [
        each for each in changes if not is_under(each.path, unseen) and (each.after or not os.path.lexists(each.path))
    ]
