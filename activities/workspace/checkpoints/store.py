"""A git directory of vamp's own, which holds versions of one folder's files."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import AsyncGenerator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import Change, Version, object_of, version_of
from vamp.activities.workspace.files.programs import host_program
from vamp.activities.workspace.git.calls import OWN_IDENTITY, Git, GitError
from vamp.settings.home import private_dir, write_private

SETTINGS = OWN_IDENTITY | {
    "core.compression": "1",
    "core.logAllRefUpdates": "false",
    "core.fsync": "objects,index",  # git would trust an object that a power cut has left empty
    "core.fsyncMethod": "batch",
}
ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "1"}
AS_THEY_ARE = b"* -text -filter -ident -working-tree-encoding !eol !diff\n"
LOCK_POLL_SECONDS = 0.02


class Store:
    def __init__(self, folder: Path, workspace: Path) -> None:
        self.folder, self.workspace = folder, workspace
        self._queue = asyncio.Lock()
        self._program: Path | None = None

    @asynccontextmanager
    async def opened(self) -> AsyncGenerator[Git]:
        """One user at a time. Each git inherits the lock, so one that outlives its worker still holds it."""
        async with self._queue:
            self._program = self._program or await host_program("git", "git", [self.workspace])
            lock = os.open(private_dir(self.folder.parent) / f"{self.folder.name}.lock", os.O_CREAT, 0o600)
            try:
                while not _take(lock):
                    await asyncio.sleep(LOCK_POLL_SECONDS)
                git = Git(self._program, self.folder, ENV | {"GIT_DIR": str(self.folder)}, SETTINGS, (lock,))
                if not (self.folder / "info/attributes").exists():
                    await self._create(git)
                (self.folder / "index.lock").unlink(missing_ok=True)
                yield git
            finally:
                os.close(lock)

    async def _create(self, git: Git) -> None:
        await self.remove()
        private_dir(self.folder)
        await replace(git, settings={}).line("init", "--bare", "--template=", "--shared=0600", "--object-format=sha1")
        write_private(self.folder / "info/attributes", AS_THEY_ARE, sync=True)

    async def remove(self) -> None:
        """Call it while the store is open."""
        (self.folder / "info/attributes").unlink(missing_ok=True)
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def put(git: Git, mode: str, content: bytes) -> str:
    await git("hash-object", "-w", "--stdin", "--no-filters", input=content)
    return version_of(mode, content)


async def get(git: Git, versions: Iterable[Version]) -> dict[Version, bytes]:
    wanted = list(dict.fromkeys(filter(None, versions)))
    output = await git("cat-file", "--batch", input="".join(f"{object_of(each)}\n" for each in wanted).encode())
    contents: dict[Version, bytes] = {}
    at = 0
    for version in wanted:
        start = output.index(b"\n", at) + 1
        if not (size := output[at:start].split()[-1]).isdigit():
            raise GitError("A checkpoint that this needs has been pruned or damaged.")
        contents[version], at = output[start : start + int(size)], start + int(size) + 1
    return contents


async def compare(git: Git, root: Path, before: str, after: str) -> list[Change]:
    """What differs between two snapshots."""
    fields = [] if before == after else await git.names("diff-tree", "-r", "-z", "--no-renames", before, after)
    changes = []
    for line, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, kind = line[1:].split()
        versions = (None if kind == "A" else f"{old_mode} {old}", None if kind == "D" else f"{new_mode} {new}")
        changes.append(Change(os.path.join(root, name), *versions))
    return changes
