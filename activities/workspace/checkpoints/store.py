"""A git directory of vamp's own, which holds versions of one folder's files."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from vamp.activities.workspace.files.programs import host_program
from vamp.activities.workspace.git.calls import OWN_IDENTITY, Git
from vamp.settings.home import private_dir, write_private

SETTINGS = OWN_IDENTITY | {
    "core.compression": "1",
    "core.logAllRefUpdates": "false",
    "core.fsync": "objects,index,pack-metadata",  # git would trust an object that a power cut has left empty
    "core.fsyncMethod": "batch",
}
ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "1"}
AS_THEY_ARE = b"* -text -filter -ident -working-tree-encoding !eol !diff\n"
NO_COMMIT = b"ref: refs/heads/none\n"
LOCK_POLL_SECONDS = 0.02


class Store:
    def __init__(self, folder: Path, workspace: Path) -> None:
        self.folder, self.workspace = folder, workspace
        self.unkept: list[str] = []  # what the last snapshot left out
        self._queue, self._adding = asyncio.Lock(), asyncio.Lock()
        self._program: Path | None = None

    @asynccontextmanager
    async def opened(self) -> AsyncGenerator[Git]:
        """One user at a time. Each git inherits the lock, so one that outlives its worker still holds it."""
        async with self._queue:
            lock = os.open(private_dir(self.folder.parent) / f"{self.folder.name}.lock", os.O_CREAT, 0o600)
            try:
                while not _take(lock):
                    await asyncio.sleep(LOCK_POLL_SECONDS)
                async with self.adding() as git:
                    git = replace(git, keep=(lock,))
                (self.folder / "index.lock").unlink(missing_ok=True)
                yield git
            finally:
                os.close(lock)

    @asynccontextmanager
    async def adding(self) -> AsyncGenerator[Git]:
        """Enough to put objects in and read them, so an edit needn't wait for a snapshot. It keeps pruning out."""
        async with self._adding:
            self._program = self._program or await host_program("git", "git", [self.workspace])
            git = Git(self._program, self.folder, ENV | {"GIT_DIR": str(self.folder)}, SETTINGS)
            if not (self.folder / "info/attributes").exists():
                await self._create()
            yield git

    async def _create(self) -> None:
        await self.remove()
        # All that git asks of a repository. `git init` would double the time of a workspace's first edit.
        for name in ("objects", "refs"):
            private_dir(private_dir(self.folder) / name)
        write_private(self.folder / "HEAD", NO_COMMIT, sync=True)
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
