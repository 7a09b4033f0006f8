"""Takes snapshots of a folder. When nothing has changed, one costs a `git status`."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import FILE, is_under, object_of
from vamp.activities.workspace.checkpoints.limits import Limits, sort_out
from vamp.activities.workspace.checkpoints.store import Store, put
from vamp.activities.workspace.files.disk import content_of
from vamp.activities.workspace.git.calls import Git, GitError, joined, literal, user_git
from vamp.protocol.errors import VampError
from vamp.settings.home import write_private

TRIES = 3  # git gives up on a file that changes as it is read
MANY = 200  # files, which are then written as one pack


@dataclass
class Snapshot:
    commit: str
    root: str  # what its paths are relative to
    unknown: list[str]  # absolute paths of files and folders that were there, but that it doesn't hold
    left_out: list[str]  # those of them that nothing ignores

    @cached_property
    def blind_spots(self) -> set[str]:
        return set(self.unknown)


@dataclass
class Camera:
    store: Store
    root: Path  # the top of the user's repository, if any, so that the ignore files above the workspace count
    limits: Limits
    hidden: set[str]  # relative to the root, as are all names below
    ignored: bytes = b""  # patterns from outside the work tree
    forced: list[str] = field(default_factory=list)  # tracked by the user though ignored
    crowded: set[str] = field(default_factory=set)  # folders that were over the limits, and aren't walked again

    @classmethod
    async def of(cls, store: Store, env: Mapping[str, str], limits: Limits, hidden: Sequence[Path] = ()) -> Camera:
        camera = cls(store, store.workspace, limits, set())
        with suppress(VampError, OSError):  # without a repository that works, it is a plain folder
            await camera._follow(await user_git(store.workspace, env), env)
        camera.hidden = {str(path.relative_to(camera.root)) for path in hidden if path.is_relative_to(camera.root)}
        return camera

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

    async def take(self) -> Snapshot:
        async with self.store.opened() as git:
            git = replace(git, root=self.root, env={**git.env, "GIT_WORK_TREE": str(self.root)})
            self._prepare()
            for _ in range(TRIES - 1):
                with suppress(GitError):
                    return await self._take(git)
            self._start_afresh()
            return await self._take(git)

    def _prepare(self) -> None:
        names = sorted(self.hidden | self.crowded)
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
        write_private(self.store.folder / "HEAD", b"ref: refs/heads/none\n", sync=True)

    async def _take(self, git: Git) -> Snapshot:
        entries = await self._status(git)
        ignored = [name for name, code in entries.items() if code == "!!"]
        changed = {name: code == "??" for name, code in entries.items() if code[1] not in "! "}
        changed |= dict.fromkeys(self.forced, False)
        barred = self.hidden | self.crowded
        ignored += [name for name in changed if is_under(name, barred)]
        changed = {name: new for name, new in changed.items() if not is_under(name, barred)}
        left_out: list[str] = []
        if changed:
            held = _entries_in(self.store.folder / "index")
            kept, gone, left_out, crowded = await asyncio.to_thread(sort_out, self.root, changed, held, self.limits)
            if gone:
                await git("update-index", "-z", "--force-remove", "--stdin", input=joined(gone))
            if kept:
                adding = git.using({"core.bigFileThreshold": "1"}) if len(kept) > MANY and await _packs(git) else git
                await adding("update-index", "-z", "--add", "--remove", "--replace", "--stdin", input=joined(kept))
            self.crowded |= crowded
        else:
            kept = gone = []
        self.forced = []
        commit = (self.store.folder / "HEAD").read_text().strip()
        if kept or gone or commit.startswith("ref:") or any(code[0] not in "!? " for code in entries.values()):
            commit = await git.line("commit-tree", await git.line("write-tree"))
            await asyncio.to_thread(write_private, self.store.folder / "HEAD", f"{commit}\n".encode(), sync=True)
        left_out = [os.path.join(self.root, name) for name in sorted({*left_out, *self.crowded})]
        unknown = [os.path.join(self.root, name.rstrip("/")) for name in ignored]
        return Snapshot(commit, str(self.root), unknown + left_out, left_out)

    async def _status(self, git: Git) -> dict[str, str]:
        """Git's two letters for each path that isn't as in the last snapshot."""
        options = ("--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames")
        scope, entered = literal(self.store.workspace.relative_to(self.root)), set[str]()
        while True:
            entries = {line[3:]: line[:2] for line in await git.names("status", *options, "--", scope)}
            nested = {name for name, code in entries.items() if code == "??" and name.endswith("/")} - entered
            if not nested:
                return entries
            # Git walks a nested repository as any other folder once the index has an entry in it.
            entered |= nested
            empty = object_of(await put(git, FILE, b""))
            await git(
                "update-index",
                "-z",
                "--index-info",
                input=joined(f"{FILE} {empty}\t{each}.vamp-entry" for each in nested),
            )


def _entries_in(index: Path) -> int:
    with suppress(FileNotFoundError), index.open("rb") as file:
        return int.from_bytes(file.read(12)[8:])
    return 0


async def _packs(git: Git) -> bool:
    """Before 2.37, each file would get a pack of its own."""
    return [int(each) for each in re.findall(r"\d+", await git.line("version"))[:2]] >= [2, 37]
