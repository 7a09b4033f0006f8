"""Runs the programs that work on the workspace from outside the sandbox."""

import asyncio
import os
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from signal import SIGKILL
from subprocess import PIPE

from vamp.settings.home import data_dir
from vamp.settings.programs.install import ensure_program, own_folders


async def host_program(name: str, package: str, writable: Sequence[Path] = ()) -> Path:
    """Never one that a sandboxed command could have put on PATH, as in the project's virtual environment.

    The service has the PATH of the shell that started it, which may have been in any project.
    """
    unsafe = [*writable, data_dir()]
    safe = [str(each) for each in own_folders() if not any(map(each.is_relative_to, unsafe))]
    return await ensure_program(name, package, path=os.pathsep.join(safe))


@asynccontextmanager
async def running(
    *command: str | Path, cwd: Path, env: Mapping[str, str], keep: Sequence[int] = ()
) -> AsyncGenerator[asyncio.subprocess.Process]:
    """The process is dead when the block ends."""
    process = await asyncio.create_subprocess_exec(
        *command, cwd=cwd, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE, pass_fds=keep, process_group=0
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, SIGKILL)
        await process.communicate()
