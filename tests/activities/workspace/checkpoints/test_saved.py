"""Checkpoints that 0.1.0 stored: turn `t` has ended, and `u` was cut off in the middle of its changes."""

import shutil
import tarfile
from pathlib import Path

import pytest

from tests.activities.workspace.checkpoints.support import redo, shell, turn, undo
from tests.activities.workspace.support import contents, put
from vamp.activities.workspace.checkpoints.pruning import prune
from vamp.activities.workspace.checkpoints.records import record_file
from vamp.activities.workspace.checkpoints.worktrees import create_worktree

NINE = "".join(f"{number}\n" for number in range(1, 10))
AT_FIRST = {".gitignore": "*.log\n", "a": NINE, "link": NINE, "d/b": "1\n", "run": "1\n"}


@pytest.fixture(autouse=True)
def saved(session, workspace, tmp_path):
    with tarfile.open(Path(__file__).with_name("saved-0.1.0.tar.gz")) as archive:
        archive.extractall(folder := tmp_path / "saved")
    shutil.copytree(folder / "workspace", workspace, dirs_exist_ok=True)
    shutil.copytree(folder / "store", session.host.checkpoints.store_of(session.workspace).folder)
    for id in "tu":
        file = record_file(session.site, id)
        put(file.parent, {file.name: (folder / file.name).read_text().replace("WORKSPACE", str(workspace))})


async def test_they_are_undone_with_newer_turns_and_after_pruning(session, workspace):
    await session.turns.end("u")
    async with turn(session, "v"):
        shell(workspace, "echo v >> a")
    shell(workspace, "chmod 600 a new")
    files = contents(workspace)
    await prune(session.home, session.host.checkpoints.store_of(session.workspace), thorough=True)
    assert "+t" in await session.turns.diff(["t"])
    await undo(session, *"tuv")
    assert contents(workspace) == AT_FIRST | {"kept.log": "1\n"}
    assert shell(workspace, "ls; test -x run -a -L link; ls -l a").startswith("a\nd\nkept.log\nlink\nrun\n-rw-------")
    await redo(session, *"tuv")
    assert contents(workspace) == files


async def test_a_worktree_starts_from_one(session):
    assert (
        contents(await create_worktree(session.host.checkpoints, session.workspace, "w", undo=["t", "u"])) == AT_FIRST
    )
