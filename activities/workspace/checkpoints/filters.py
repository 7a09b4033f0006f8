"""Makes a new worktree's index agree with the user's on files whose state git cannot tell by their content."""

import asyncio
import hashlib
import os
import shlex
import tempfile
import time
from pathlib import Path

from vamp.activities.workspace.checkpoints.store import ENV
from vamp.activities.workspace.git.calls import Git, joined
from vamp.settings.home import write_private


async def mark_absent(user: Git, copy: Git) -> None:
    """A sparse checkout lacks the files outside its cone. They have not been deleted."""
    skipped = {line[2:] for line in await user.names("ls-files", "-z", "-t") if line[0] == "S"}
    if skipped:
        names = [name for name in await copy.names("ls-files", "-z") if name in skipped]
        absent = (name for name in names if not os.path.lexists(copy.root / name))
        await copy("update-index", "-z", "--skip-worktree", "--stdin", input=joined(absent))


async def filtered(git: Git, names: list[str]) -> dict[str, str]:
    """The files that git stores through a filter, such as LFS, each with the filter's name."""
    attributes = await git.names("check-attr", "-z", "--stdin", "filter", input=joined(names))
    drivers = zip(attributes[::3], attributes[2::3], strict=True)
    return {name: driver for name, driver in drivers if f"filter.{driver}.clean" in git.settings}


async def mark_untouched(user: Git, copy: Git) -> None:
    """vamp runs no filter, so a filtered file looks changed until the index has its size and time."""
    if not any(key.startswith("filter.") for key in copy.settings):
        return
    drivers = await filtered(copy, await copy.names("ls-files", "-z"))
    names = {name for name in drivers if (copy.root / name).is_file() and not (copy.root / name).is_symlink()}
    if not names:
        return
    doubtful = names & {*await user.names("diff-index", "-z", "--name-only", "--ignore-submodules", "HEAD")}
    names -= {name for name in doubtful if not await _matches_pointer(copy, name)}
    past = time.time() - 2  # git doesn't trust a time as recent as the index's own
    for name in names:
        os.utime(copy.root / name, (past, past))
    # Git notes them in a repository with none of the user's settings, whose filter answers with what is committed.
    folder, kind = copy.env["GIT_DIR"], await copy.line("rev-parse", "--show-object-format")
    stand_in = {
        "filter.committed.clean": f"git --git-dir={shlex.quote(folder).replace('%', '%%')} cat-file blob HEAD:%f"
    }
    with tempfile.TemporaryDirectory() as scratch:
        await Git(copy.program, Path(scratch), ENV)("init", "--bare", "--template=", f"--object-format={kind}")
        write_private(Path(scratch, "info/attributes"), b"* filter=committed -text -ident -working-tree-encoding\n")
        env = ENV | {"GIT_DIR": scratch, "GIT_WORK_TREE": str(copy.root), "GIT_INDEX_FILE": f"{folder}/index"}
        await Git(copy.program, copy.root, env, stand_in)(
            "update-index", "-z", "--info-only", "--stdin", input=joined(names)
        )


async def _matches_pointer(git: Git, name: str) -> bool:
    pointer = await git("cat-file", "blob", f"HEAD:{name}")
    return f"\noid sha256:{await asyncio.to_thread(_digest, git.root / name)}\n".encode() in pointer


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
