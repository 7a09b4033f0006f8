"""Undo destroys nothing, and changes all of its files or none."""

import errno
import os
import tracemalloc
from dataclasses import replace

import pytest

from tests.activities.workspace.checkpoints.support import TEN, shell, state, turn, undo
from tests.activities.workspace.support import contents, put
from tests.support.calls import use
from tests.support.hosts import new_session
from vamp.activities.tools.builtin.write_file import TOOL as WRITE_FILE
from vamp.activities.workspace.checkpoints import applying
from vamp.activities.workspace.checkpoints.applying import RolledBack, Unfinished
from vamp.activities.workspace.checkpoints.objects import Objects


class Killed(BaseException):
    pass


@pytest.fixture
async def other(session, workspace):
    return replace(await new_session(session.home, workspace, session.env), host=session.host)


async def edit(session, path, content):
    await session.turns.before_change("t", commands=False)
    await use(session, WRITE_FILE, path=path, content=content, overwrite=True)
    await session.turns.after_change()


def before_each(monkeypatch, owner, name, action):
    """`action` gets the number of the call."""
    original, calls = getattr(owner, name), iter(range(1, 1000))
    monkeypatch.setattr(owner, name, lambda *args, **more: (action(next(calls)), original(*args, **more))[1])


def failing(error, *numbers):
    def action(number):
        if number in numbers:
            raise error

    return action


async def test_another_session_s_work_during_a_slow_command_stays(session, other, workspace):
    put(workspace, {"shared": TEN})
    async with turn(session):
        put(workspace, {"early": "a", "shared": "a\n" + TEN})
        await edit(other, "shared", f"a\n{TEN}b\n")
        await edit(other, "new/edited", "b")
        await other.turns.before_change("t")
        put(workspace, {"commanded": "b"})
        await other.turns.after_change()
        put(workspace, {"late": "a"})
    await other.turns.end("t")
    assert "+b" not in await session.turns.diff(["t"]) and "+a" not in await other.turns.diff(["t"])
    await undo(session)
    assert contents(workspace) == {"shared": TEN + "b\n", "new/edited": "b", "commanded": "b"}
    await undo(other)
    assert contents(workspace) == {"shared": TEN}


async def test_what_two_overlapping_commands_change_is_neither_s(session, other, workspace):
    put(workspace, {"unclear": "1"})
    await session.turns.before_change("t")
    put(workspace, {"first": "a"})
    async with turn(other):
        put(workspace, {"unclear": "2"})
        await session.turns.end("t")
        put(workspace, {"last": "b"})
    for each in (session, other):
        assert "ran at the same time: unclear." in await undo(each)
    assert contents(workspace) == {"unclear": "2"}


async def test_another_session_s_undo_is_not_a_command_s_work(session, other, workspace):
    async with turn(other):
        put(workspace, {"theirs": "b"})
    async with turn(session):
        await undo(other)
    assert await undo(session) == "No files changed."


async def test_changes_that_no_edit_made_are_listed_apart_and_can_be_spared(session, workspace):
    async with turn(session):
        put(workspace, {"made": "1", "saved/by user": "1"})
        await edit(session, "edited", "1")
    assert await session.turns.unasked(["t"]) == ["made", "saved/by user"]
    report = await undo(session, spared=[f"{workspace}/saved"])
    assert report == "Removed edited.\nChanged while a command ran, by it or by you:\n  Removed made."
    assert contents(workspace) == {"saved/by user": "1"}


async def test_an_edit_does_not_wait_for_a_snapshot(session, workspace):
    put(workspace, {"a": "1"})
    async with session.host.checkpoints.store_of(session.workspace).opened():
        await edit(session, "a", "2")
        await session.turns.end("t")
    assert await undo(session) == "Restored a."


@pytest.fixture
async def changed(session, workspace):
    """The states before and after a turn."""
    put(workspace, {"a": "1", "b": "1", "d/e": "1", "f": "1"})
    before = state(workspace)
    async with turn(session):
        shell(workspace, "echo > a; echo > b; rm -r d f; echo > d; mkdir f; echo > f/g; echo > new")
    return before, state(workspace)


@pytest.mark.parametrize(("owner", "name"), [(Objects, "copy"), (applying._Pass, "_fill")])
async def test_a_full_disk_changes_nothing(session, workspace, changed, monkeypatch, owner, name):
    before_each(monkeypatch, owner, name, failing(OSError(errno.ENOSPC, "No space"), 3))
    with pytest.raises(RolledBack, match=r"No file was changed\. The disk is full"):
        await undo(session)
    assert state(workspace) == changed[1]
    await undo(session)
    assert state(workspace) == changed[0]


async def test_a_move_that_cannot_be_rolled_back_says_so_and_the_next_finishes_it(
    session, workspace, changed, monkeypatch
):
    before_each(monkeypatch, applying._Pass, "_fill", failing(OSError(errno.ENOSPC, "No space"), 3, 4))
    with pytest.raises(Unfinished, match="Only some"):
        await undo(session)
    await undo(session)
    assert state(workspace) == changed[0]


@pytest.mark.parametrize("moment", ["_write_draft", "_clear", "_fill"])
async def test_a_kill_at_any_step_is_followed_by_the_rest(session, workspace, changed, monkeypatch, moment):
    before_each(monkeypatch, applying._Pass, moment, failing(Killed, 2, 5, 9))
    operation = session.operation("undo")
    for _ in range(4):
        try:
            report = await session.turns.move(operation, back=["t"])
        except Killed:
            continue
    assert state(workspace) == changed[0] and "Restored a, b" in report
    put(workspace, {"a": "since"})
    assert await session.turns.move(operation, back=["t"]) == report


async def test_a_kill_during_a_rollback_is_followed_by_the_rest_of_that(session, workspace, changed, monkeypatch):
    before_each(monkeypatch, applying._Pass, "_fill", failing(OSError(errno.ENOSPC, "No space"), 3))
    before_each(monkeypatch, applying._Pass, "run", failing(Killed, 2))
    for error in (Killed, RolledBack):
        with pytest.raises(error):
            await session.turns.move(session.operation("undo"), back=["t"])
    assert state(workspace) == changed[1]


@pytest.mark.parametrize("moment", ["run", "_write_draft"])
@pytest.mark.parametrize("name", ["b", "new"])
async def test_a_save_during_an_undo_is_not_overwritten(session, workspace, changed, monkeypatch, moment, name):
    files = contents(workspace)
    before_each(monkeypatch, applying._Pass, moment, lambda number: number == 1 and put(workspace, {name: "saved"}))
    with pytest.raises(RolledBack, match=f"{name} changed meanwhile"):
        await undo(session)
    assert contents(workspace) == files | {name: "saved"}


async def test_nothing_is_written_through_a_link_that_has_replaced_a_folder(session, workspace, tmp_path):
    put(workspace, {"d/a": "1"})
    async with turn(session):
        shell(workspace, "rm d/a")
    (tmp_path / "elsewhere").mkdir()
    shell(workspace, f"rmdir d; ln -s {tmp_path}/elsewhere d")
    assert "other changes too: d/a." in await undo(session)
    assert not os.listdir(tmp_path / "elsewhere")


async def test_a_new_folder_with_a_file_of_the_user_s_stays(session, workspace):
    async with turn(session):
        put(workspace, {"d/a": "agent"})
    put(workspace, {"d/b": "user"})
    await undo(session)
    assert contents(workspace) == {"d/b": "user"}


async def test_memory_stays_flat_for_large_files(session, workspace):
    shell(workspace, "truncate -s 30M removed")
    tracemalloc.start()
    try:
        async with turn(session):
            shell(workspace, "rm removed; echo 1 > grown")
        os.truncate(workspace / "grown", 60_000_000)
        assert "b/removed differ" in await session.turns.diff(["t"])
        assert "other changes too: grown." in await undo(session)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert (workspace / "removed").stat().st_size == 30 << 20


async def test_the_plan_and_the_new_content_are_synced_before_any_file_changes(
    session, workspace, changed, monkeypatch
):
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (synced.append(os.fstat(file).st_ino), fsync(file)))
    before_each(monkeypatch, applying._Pass, "_clear", lambda _: synced.append("change"))
    await session.turns.move(session.operation("undo"), back=["t"])
    files = session.site.data / "journal/undo.move", workspace / "a", workspace / "d/e"
    assert {file.stat().st_ino for file in files} <= set(synced[: synced.index("change")])
