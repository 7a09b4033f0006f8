import asyncio
import gc
import os
import random
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.workspace.checkpoints.support import TEN, redo, shell, state, turn, undo
from tests.activities.workspace.support import contents, git, put, repository
from tests.support.calls import record
from tests.support.hosts import new_host
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.workspace.checkpoints import applying, camera, pruning
from vamp.activities.workspace.checkpoints.changes import is_under
from vamp.activities.workspace.checkpoints.limits import Limits, heaviest
from vamp.activities.workspace.checkpoints.records import Record, record_file
from vamp.client import new_id
from vamp.protocol.events import UserMessage


async def test_all_kinds_of_change_go_back_and_forth(session, workspace):
    odd = os.fsdecode(b'odd "\xff\n*')
    put(workspace, {"a": "1\r\n", "d/b": "2", "f": "3", "run": "4", odd: b"\0\1", ".gitattributes": "* text eol=lf"})
    (workspace / "link").symlink_to("a")
    before = state(workspace)
    async with turn(session):
        shell(workspace, "echo x >> a; mv d e; ln -s e d; rm f link odd*; mkdir -p f/g; echo > f/g/h; chmod +x run")
    after = state(workspace)
    assert "Removed e/b, f/g/h." in await undo(session)
    assert state(workspace) == before
    await redo(session)
    assert state(workspace) == after


async def test_random_turns_go_back_and_forth(session, workspace):
    chance, states = random.Random(1), [state(workspace)]
    for id in map(str, range(12)):
        async with turn(session, id):
            for _ in range(4):
                path = workspace.joinpath(*chance.choices("ab", k=chance.randint(1, 3)))
                for each in (*reversed(path.relative_to(workspace).parents[:-1]), path):
                    if (workspace / each).is_symlink() or (workspace / each).is_file():
                        (workspace / each).unlink()
                shutil.rmtree(path, ignore_errors=True)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to("gone") if chance.random() < 0.3 else path.write_text(chance.choice("xyz"))
        states.append(state(workspace))
    for number in reversed(range(12)):
        await undo(session, str(number))
        assert await undo(session, str(number)) == "No files changed."
        assert state(workspace) == states[number]
    await redo(session, *map(str, range(12)))
    assert state(workspace) == states[-1]


async def test_turns_of_which_some_are_undone_already(session, workspace):
    put(workspace, {"a": "1"})
    for id in "tu":
        async with turn(session, id):
            put(workspace, {"a": id})
    await undo(session, "u")
    assert (await undo(session, "t", "u")).endswith("  Restored a.")
    assert contents(workspace) == {"a": "1"}


async def test_no_repository_is_touched_and_none_runs_a_program(session, workspace):
    repository(workspace, {"a": "1", ".gitattributes": "* filter=x diff=x"})
    repository(workspace / "nested", {"b": "2"})
    put(workspace, {"a": "staged"})
    git(workspace, "add", "a")
    for folder in (workspace, workspace / "nested"):
        for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv"):
            git(folder, "config", key, f"touch {workspace}/ran; cat")
    before = contents(workspace), contents(workspace / ".git"), contents(workspace / "nested/.git")
    async with turn(session):
        put(workspace, {"a": "agent", "nested/b": "agent", "nested/c": "new"})
    await undo(session)
    assert (contents(workspace), contents(workspace / ".git"), contents(workspace / "nested/.git")) == before


async def test_what_the_user_did_since_is_kept(session, workspace):
    put(workspace, {"apart": TEN, "same": TEN, "theirs": "1"})
    async with turn(session):
        put(workspace, dict.fromkeys(["apart", "same", "new"], TEN.replace("line 1", "agent")))
    clash = TEN.replace("line 1", "user")
    put(workspace, {"apart": TEN.replace("line 1", "agent") + "user\n", "same": clash, "new": clash, "theirs": "2"})
    report = await undo(session)
    assert contents(workspace) == {"apart": TEN + "user\n", "same": clash, "new": clash, "theirs": "2"}
    assert "other changes too: new, same." in report
    assert contents(Path(report.rpartition(" are in ")[2])) == {"same": TEN}


async def test_the_diff_applies_as_a_patch(session, workspace, tmp_path):
    before = {"crlf": "a\r\nb\r\n", "bom": "\ufeffa\nb", "ends": "a\n", "cr": "a\rb\n", "long": "a\n"}
    after = {"crlf": "a\r\nc\r\n", "bom": "\ufeffa\nc", "ends": "a\r\n", "cr": "a\rc\n", "long": TEN * 4000}
    put(workspace, before)
    put(copy := tmp_path / "copy", before)
    async with turn(session):
        put(workspace, after)
    put(tmp_path, {"patch": await session.turns.diff(["t"])})
    git(copy, "apply", tmp_path / "patch")
    assert contents(copy) == after


async def test_a_save_during_a_pause_is_the_user_s(session, workspace):
    put(workspace, {"shared": TEN, "theirs": "1"})
    await session.turns.begin("t")
    await asyncio.gather(*session.host.checkpoints.tasks)
    put(workspace, {"early": "saved during the first model call"})
    async with turn(session):
        put(workspace, {"shared": "agent\n" + TEN})
        await session.turns.after_change()
        while Record.load(record_file(session.site, "t")).span:
            await asyncio.sleep(0.02)
        put(workspace, {"shared": "agent\n" + TEN + "user\n", "theirs": "2"})
        await session.turns.before_change("t")
        put(workspace, {"shared": "again\n" + TEN + "user\n"})
    diff = await session.turns.diff(["t"])
    assert "+again" in diff and "+user" not in diff and "theirs" not in diff
    await undo(session)
    assert contents(workspace) == {
        "shared": TEN + "user\n",
        "theirs": "2",
        "early": "saved during the first model call",
    }


async def test_edits_of_ignored_files_and_added_folders_are_undone(tool, session, workspace):
    put(workspace, files := {".gitignore": "*.local\n", "a.local": "1", "kept": "same"})
    put(other := workspace.parent / "other", {"b": "2"})
    session.options.add_dirs = [str(other)]
    async with turn(session):
        (workspace / "kept").unlink()
        for path in ("a.local", "new.local", "../other/b", "kept"):
            await tool("write_file", path=path, content="same", overwrite=True)
    await undo(session)
    assert (contents(workspace), contents(other)) == (files, {"b": "2"})


async def test_a_file_that_stops_being_ignored_is_not_deleted(session, workspace):
    put(workspace, files := {".gitignore": ".env\ndata/\n", ".env": "key", "data/x": "rows"})
    async with turn(session):
        put(workspace, {".gitignore": ""})
    await undo(session)
    assert contents(workspace) == files


async def test_a_subfolder_is_covered_whole_and_nothing_above_it(session, workspace):
    repository(workspace, {".gitignore": "/app/out\n*.gen\n", "app/a": "1", "top": "1"})
    put(workspace, {"app/forced.gen": "1", ".git/info/exclude": "scratch\n"})
    git(workspace, "add", "-f", "app/forced.gen")
    session.options.cwd = str(workspace / "app")
    async with turn(session):
        put(workspace, dict.fromkeys(["app/a", "app/forced.gen", "app/out/x", "app/scratch", "top"], "2"))
    assert (await undo(session)).endswith("  Restored a, forced.gen.\n  Removed out/x, scratch.")


async def test_a_checkpoint_is_bounded_and_says_what_it_left_out(session, workspace, monkeypatch):
    monkeypatch.setattr(camera, "LIMITS", Limits(file_bytes=100, new_files=300))
    put(workspace, {f"data/dump/{number}": "x" for number in range(400)} | {f"src/{n}": str(n) for n in range(250)})
    put(workspace, {"data/notes": "1", "big": "x" * 101})
    async with turn(session):
        assert session.turns.at_risk() == [f"{workspace}/big", f"{workspace}/data/dump"]
        put(workspace, {"data/notes": "2", "big": "small", "data/dump/0": "2", "src/0": "2"})
    report = await undo(session)
    assert "Restored data/notes, src/0." in report and "too big for a checkpoint, so left as they are: big." in report
    assert contents(workspace)["big"] == "small"


@given(st.dictionaries(st.from_regex(r"([abc]/){0,3}[xyz]", fullmatch=True), st.integers(1, 9)), st.integers(0, 40))
def test_what_is_kept_fits(weights, room):
    places = heaviest(weights, room)
    assert sum(weight for name, weight in weights.items() if not is_under(name, places)) <= room
    assert bool(places) == (sum(weights.values()) > room)


async def test_a_new_worker_carries_on_with_a_turn(session, workspace):
    put(workspace, {"a": "1"})
    await session.turns.before_change("t")
    put(workspace, {"a": "2"})
    (session.host.checkpoints.store_of(session.workspace).folder / "index.lock").touch()
    restarted = replace(session, host=new_host(session.home))
    async with turn(restarted):
        put(workspace, {"b": "new"})
        assert "+new" in await restarted.turns.diff(["t"])
    await undo(restarted)
    await restarted.host.close()
    assert contents(workspace) == {"a": "1"}


async def test_a_checkpoint_can_be_cut_off_at_any_point(session, workspace):
    repository(workspace / "nested", {"a": "start"})
    internals = contents(workspace / "nested/.git")
    for number in range(12):
        put(workspace, files := {"nested/a": f"user {number}"})
        with suppress(TimeoutError):  # cancelling kills git
            await asyncio.wait_for(session.turns.before_change(str(number)), 0.004 * number)
        async with turn(session, str(number)):
            put(workspace, {"nested/a": "agent"})
        await undo(session, str(number))
        assert contents(workspace) == files
    assert contents(workspace / "nested/.git") == internals


async def test_edits_are_undone_even_if_no_snapshot_can_be_taken(tool, session, workspace, monkeypatch):
    monkeypatch.setattr(camera, "MOST_SECONDS", 0)
    put(workspace, {"a": "1"})
    async with turn(session):
        assert session.turns.at_risk() == [str(workspace)]
        await tool("write_file", path="a", content="2", overwrite=True)
        put(workspace, {"b": "by a command"})
    assert "could not be made" in await undo(session)
    assert contents(workspace) == {"a": "1", "b": "by a command"}


async def test_an_interrupted_undo_is_finished(session, workspace, monkeypatch):
    put(workspace, files := dict.fromkeys("abc", "1"))
    for id in "tu":
        async with turn(session, id):
            put(workspace, dict.fromkeys("abc", id))
    fill, operation = applying._Pass._fill, session.operation("undo")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(applying._Pass, "_fill", lambda self, step: 1 / (step.path[-1] != "b") and fill(self, step))
        await session.turns.move(operation, back=["t", "u"])
    assert contents(workspace)["a"] == "1"
    assert (await session.turns.move(operation, back=["t", "u"])).endswith("Restored a, b, c.")
    assert contents(workspace) == files


async def test_old_checkpoints_are_pruned(session, workspace, monkeypatch):
    store = session.host.checkpoints.store_of(session.workspace)
    for id in "tuv":
        async with turn(session, id):
            put(workspace, {id: os.urandom(50_000), "last": id})
    old = time.time() - 31 * pruning.DAY
    os.utime(record_file(session.site, "t"), (old, old))
    await pruning.prune(session.home, store)
    assert [Record.load(record_file(session.site, id)).pruned for id in "tuv"] == [True, False, False]
    monkeypatch.setattr(pruning, "MOST_BYTES", 1)
    await pruning.prune(session.home, store)
    assert "checkpoint is gone" in await undo(session, *"tuv")
    assert (sorted(contents(workspace)), contents(workspace)["last"]) == (["last", "t", "u"], "u")


async def test_forgetting_a_session_spares_the_others(session, workspace):
    other = replace(session, log=SessionLog(session.home, new_id()))
    store = session.host.checkpoints.store_of(session.workspace).folder
    put(workspace, {"a": "private"})
    blob = git(workspace, "hash-object", "a").strip()
    for each, content in [(session, "1"), (other, "2")]:
        async with turn(each):
            put(workspace, {"a": content})
    await session.turns.forget()
    assert blob not in git(store, "cat-file", "--batch-check", "--batch-all-objects")
    await undo(other)
    assert contents(workspace) == {"a": "1"}
    await other.turns.forget()
    assert not store.exists()


async def test_a_turn_that_waits_for_a_person_is_not_held_in_memory_and_is_undone_whole(session, workspace):
    put(workspace, {"a": "1", "b": "1"})
    checkpoints = session.host.checkpoints
    await record(session, UserMessage(content="Change both"))
    await session.turns.before_change("t")
    put(workspace, {"a": "2"})
    await session.turns.after_change()
    await session.turns.before_wait()
    await asyncio.gather(*checkpoints.tasks)
    gc.collect()
    assert not checkpoints.recorders
    async with turn(session):
        put(workspace, {"b": "2"})
    await undo(session)
    assert [(workspace / name).read_text() for name in "ab"] == ["1", "1"]


async def test_pruning_spares_the_files_as_they_are_now(session, workspace):
    put(workspace, {"untouched": "0"})
    async with turn(session):
        put(workspace, {"a": "1"})
    await pruning.prune(session.home, session.host.checkpoints.store_of(session.workspace), thorough=True)
    async with turn(session, "u"):
        shell(workspace, "rm untouched")
    await undo(session, "u")
    assert contents(workspace) == {"untouched": "0", "a": "1"}


async def test_what_was_undone_is_kept_as_long_as_a_new_turn(session, workspace):
    async with turn(session):
        put(workspace, {"a": "1"})
    os.utime(record_file(session.site, "t"), (0, 0))
    await undo(session)
    await pruning.prune(session.home, session.host.checkpoints.store_of(session.workspace))
    await redo(session)
    assert contents(workspace) == {"a": "1"}
