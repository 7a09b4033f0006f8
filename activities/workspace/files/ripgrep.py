"""Lists and searches files with ripgrep, which knows the ignore files."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from pathlib import Path

from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.paths import hidden_paths
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.programs import host_program, running
from vamp.settings.repository import git_entry

MOST_SECONDS = 60
MOST_FILES = 1_000_000


async def ripgrep(
    workspace: Workspace, target: Path, *options: str, end: bytes = b"\n", only: Sequence[str] = ()
) -> AsyncGenerator[list[bytes]]:
    """Its output, in batches of whole records. Paths start with `./`, from `target` or from a file's folder."""
    if not (target.is_dir() or target.is_file()):
        raise ToolError(f"{workspace.shown(target)}: No such file or folder.")
    folder, name = (target, "./") if target.is_dir() else (target.parent, f"./{target.name}")
    hidden = [path.relative_to(folder) for path in hidden_paths(workspace.site) if path.is_relative_to(folder)]
    command: list[str | Path] = [
        await host_program("rg", "ripgrep", workspace.roots),
        *("--no-config", "--hidden", "--no-messages", "--no-ignore-messages", "--null", *options, "--glob=!.git"),
        *("--glob=!/" + re.sub(r"[][*?{}\\ ]", r"\\\g<0>", str(path)) for path in hidden),
        # In a repository this flag would bring in the ignore files of the folders above it.
        *([] if git_entry(folder) else ["--no-require-git"]),
    ]
    env: dict[str, str] = {
        key: workspace.site.env[key] for key in ("HOME", "XDG_CONFIG_HOME") if key in workspace.site.env
    }
    deadline, partial = asyncio.get_running_loop().time() + MOST_SECONDS, b""
    try:
        async with running(*command, "--", *([f"./{each}" for each in only] or [name]), cwd=folder, env=env) as process:
            assert process.stdout and process.stderr
            while chunk := await asyncio.wait_for(process.stdout.read(1 << 18), _left(deadline)):
                *records, partial = (partial + chunk).split(end)
                yield records
            complaint = (await process.stderr.read()).decode(errors="replace").strip()
            if await process.wait() > 1 and complaint:
                raise ToolError(complaint)
    except TimeoutError:
        raise ToolError(f"The search took over {MOST_SECONDS} s. Give a narrower path.") from None
    except (OSError, ValueError) as error:
        raise ToolError(f"Cannot search: {error}.") from None


def _left(deadline: float) -> float:
    return deadline - asyncio.get_running_loop().time()


async def list_files(workspace: Workspace, folder: Path, *options: str) -> list[str]:
    """Those that nothing ignores, relative to `folder`, in no order."""
    files: list[str] = []
    async with aclosing(ripgrep(workspace, folder, "--files", *options, end=b"\0")) as batches:
        async for batch in batches:
            files += [os.fsdecode(record[2:]) for record in batch]
            if len(files) > MOST_FILES:
                raise ToolError(f"{workspace.shown(folder)} holds over {MOST_FILES:,} files. Give a narrower path.")
    return files
