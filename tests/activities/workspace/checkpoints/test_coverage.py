"""Undo covers what commands can destroy."""

import os
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.workspace.checkpoints.support import redo, shell, state, turn, undo
from tests.activities.workspace.support import contents, git, put, repository
from vamp.activities.workspace.checkpoints import camera, scanning
from vamp.activities.workspace.checkpoints.changes import is_under
from vamp.activities.workspace.checkpoints.limits import Limits, gathered


async def test_ignored_files_come_back_and_are_in_the_diff(session, workspace):
    repository(workspace, {".gitignore": "*\n"})
    put(workspace, {".env": "KEY=1\n", "data/rows": "b\na\n", "build/notes": "mine\n", "f": "b\na\n"})
    with closing(sqlite3.connect(workspace / "app.db")) as database:
        database.execute("CREATE TABLE users (name)")
    before = state(workspace)
    async with turn(session):
        shell(workspace, "echo KEY=2 > .env; rm -r data build; sort f > f")
        with closing(sqlite3.connect(workspace / "app.db")) as database:
            database.execute("DROP TABLE users")
    diff = await session.turns.diff(["t"])
    assert all(f"b/{name}\n" in diff for name in (".env", "data/rows", "build/notes", "f", "app.db"))
    await undo(session)
    assert state(workspace) == before


async def test_modes_and_empty_folders_come_back(session, workspace):
    shell(workspace, "mkdir -m 700 private empty locked; echo > private/key; echo > locked/a; echo > b")
    shell(workspace, "chmod 600 private/key; chmod 555 locked")
    before = state(workspace)
    async with turn(session):
        shell(workspace, "mv private public; rmdir empty; chmod 640 b; chmod 711 .")
        shell(workspace, "chmod u+w locked; rm locked/a; chmod u-w locked")
    after = state(workspace)
    assert "old mode 100644\nnew mode 100640\n" in await session.turns.diff(["t"])
    await undo(session)
    assert state(workspace) == before
    await redo(session)
    assert state(workspace) == after


async def test_a_change_that_keeps_the_size_and_times_is_seen(session, workspace, monkeypatch):
    monkeypatch.setattr(scanning, "signature", lambda status: (status.st_size, status.st_ino))  # a coarse clock
    monkeypatch.setattr(scanning, "TICK", 10**12)
    put(workspace, {"a": "1"})
    async with turn(session):
        put(workspace, {"a": "2"})
    await undo(session)
    assert contents(workspace) == {"a": "1"}


async def test_commands_in_an_added_folder_are_undone(session, workspace):
    put(other := workspace.parent / "other", {"b": "2"})
    session.options.add_dirs = [str(other)]
    async with turn(session):
        shell(other, "mv b c")
    await undo(session)
    assert contents(other) == {"b": "2"}


async def test_rebuildable_folders_are_skipped_and_named_if_they_changed(session, workspace):
    put(workspace, {"node_modules/p/lib/deep/a.js": "1", "env/pyvenv.cfg": "", "env/b": "1", "__pycache__/c": "1"})
    async with turn(session, "earlier"):
        shell(workspace, "sleep 0.03")  # the file system's clock is coarse
    async with turn(session):
        shell(workspace, "echo > node_modules/p/lib/deep/a.js; echo > __pycache__/c; mkdir -p web/node_modules")
    assert "can make them again: node_modules, web/node_modules. " in await undo(session)
    assert await session.turns.diff(["t"]) == ""


async def test_no_name_or_marker_uncovers_what_is_tracked_or_kept_already(session, workspace):
    repository(workspace, files := {"node_modules/a": "committed", "data/rows": "1"})
    async with turn(session):
        shell(workspace, "touch data/CACHEDIR.TAG; rm data/rows node_modules/a")
    await undo(session)
    assert contents(workspace) == files


async def test_what_is_at_risk(session, workspace, monkeypatch):
    repository(workspace, {f"src/{number}": "" for number in range(9)})
    shell(workspace, "rm -rf .git/hooks")
    monkeypatch.setattr(camera, "LIMITS", Limits(file_bytes=2000, new_files=5, new_bytes=3000))
    put(workspace, {"big": "x" * 2001, "dist/big": "x" * 2001, "sets/a": "x" * 1900, "sets/b": "x" * 1800})
    async with turn(session):
        assert session.turns.at_risk() == [f"{workspace}/big", f"{workspace}/sets/a"]
        put(workspace, {"made": "x" * 2001})
    async with turn(session):
        assert f"{workspace}/made" not in session.turns.at_risk()
    async with turn(session, "next"):
        assert f"{workspace}/made" in session.turns.at_risk()
    assert "too big for a checkpoint, so left as they are: made." in await undo(session)


async def test_what_a_full_disk_kept_out_is_taken_in_once_there_is_room(session, workspace, monkeypatch):
    monkeypatch.setattr(scanning, "TICK", 0)
    put(workspace, {"a": "x" * 600, "b": "x" * 300})
    for id, free, at_risk in [("t", 1000, ["a"]), ("u", 1400, ["a"]), ("v", 3000, [])]:
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: SimpleNamespace(free=free))
        async with turn(session, id):
            assert session.turns.at_risk() == [f"{workspace}/{name}" for name in at_risk]


@given(st.sets(st.from_regex(r"/w(/[abc]){0,4}/[xyz]", fullmatch=True), max_size=30), st.integers(1, 9))
def test_a_few_places_cover_all_that_is_left_out(paths, most):
    places = gathered(paths, most)
    assert len(places) <= most and all(is_under(path, places) for path in paths)
    assert all(is_under(place, {"/w"}) for place in places)


async def test_many_and_large_files_come_back(session, workspace):
    put(workspace, {f"d/{number}": str(number) for number in range(300)} | {"large": os.urandom(3_000_000)})
    before = state(workspace)
    async with turn(session):
        shell(workspace, "rm -r d large")
    await undo(session)
    assert state(workspace) == before
    git(session.host.checkpoints.store_of(session.workspace).folder, "fsck", "--strict")


@pytest.mark.parametrize("damage", ["rm ledger.db", "yes | head -c 9000 > ledger.db"])
async def test_a_lost_ledger_is_reported_and_made_again(session, workspace, damage):
    put(workspace, {"a": "1"})
    async with turn(session):
        shell(session.host.checkpoints.store_of(session.workspace).folder, damage)
        put(workspace, {"a": "2"})
    assert "could not be made" in await undo(session)
    async with turn(session, "u"):
        put(workspace, {"a": "3"})
    await undo(session, "u")
    assert contents(workspace) == {"a": "2"}
