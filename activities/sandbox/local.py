"""A runner that is a process of this machine, reached through two named pipes. As it stands, it confines nothing."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import IO

from vamp.activities.sandbox.backend import SANDBOX_MARK, Backend, Channel, runner_arguments
from vamp.activities.sandbox.environment import open_environment
from vamp.activities.sandbox.layout import Layout, digest
from vamp.activities.sandbox.setup import Setup

# Not from the user's PATH, which may lead into a workspace that commands can write.
SYSTEM_PATH = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin"
BASH = shutil.which("bash", path=SYSTEM_PATH) or "bash"
NOTHING = subprocess.DEVNULL


class Local(Backend):
    confines = False

    def describe(self, setup: Setup) -> str:
        return "the sandbox is turned off"

    def environment(self, setup: Setup, layout: Layout) -> dict[str, str]:
        return open_environment(setup)

    def settings(self, setup: Setup, layout: Layout) -> object:
        return sorted(self.environment(setup, layout).items())

    async def start(self, setup: Setup, layout: Layout, folder: Path) -> Channel:
        return await self.spawn([BASH, *runner_arguments(folder / "spool")], self.environment(setup, layout), folder)

    async def spawn(self, argv: list[str], env: dict[str, str], folder: Path, keep: Sequence[int] = ()) -> Channel:
        return await asyncio.to_thread(_spawn, argv, env | {SANDBOX_MARK: digest(folder)}, folder, keep)

    async def connect(self, folder: Path) -> Channel | None:
        return _open(folder)

    async def kill(self, folder: Path) -> None:
        await asyncio.to_thread(_kill_marked, digest(folder))


def _open(folder: Path) -> Channel | None:
    try:
        requests = os.open(folder / "requests", os.O_WRONLY | os.O_NONBLOCK)
    except OSError:  # nobody reads it
        return None
    return Channel(requests, os.open(folder / "bell", os.O_RDONLY | os.O_NONBLOCK))


def _spawn(argv: list[str], env: dict[str, str], folder: Path, keep: Sequence[int]) -> Channel:
    for name in ("requests", "bell"):
        (folder / name).unlink(missing_ok=True)
        os.mkfifo(folder / name, 0o600)
    # The runner holds both ends of each pipe, so it never notices a worker come or go.
    with open(folder / "requests", "r+b", 0) as requests, open(folder / "bell", "r+b", 0) as bell:
        channel = _open(folder)
        assert channel
        start_detached(argv, env, keep, input=requests, output=bell)
    return channel


def start_detached(
    argv: list[str],
    env: dict[str, str],
    keep: Sequence[int],
    *,
    output: IO[bytes] | int,
    input: IO[bytes] | int = NOTHING,
) -> None:
    """The shell between leaves at once, so the program is no child of the worker."""
    subprocess.run(
        [BASH, "-c", 'set -m; "$@" &', "vamp", *argv],
        stdin=input,
        stdout=output,
        stderr=output,
        env=env,
        cwd="/",
        start_new_session=True,
        pass_fds=keep,
        check=True,
    )


def _kill_marked(mark: str) -> None:
    import psutil

    def marked() -> set[psutil.Process]:
        found = set()
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)) not in found and process.environ().get(SANDBOX_MARK) == mark:
                    found |= {process, *process.children(recursive=True)}
        return found

    def depth(process: psutil.Process) -> int:
        with suppress(psutil.Error):
            return len(process.parents())
        return 0

    for _ in range(50):  # some may start others meanwhile
        if not (processes := sorted(marked(), key=depth)):
            return
        # All are frozen first, parents before children, or a script that saw one command die would run its next.
        for act, process in product((psutil.Process.suspend, psutil.Process.kill), processes):
            with suppress(psutil.Error):
                act(process)
