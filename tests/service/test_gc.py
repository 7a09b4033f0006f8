import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid7

from tests.support.driver import run, said
from tests.support.faults import with_temporal
from tests.support.waiting import wait_for
from tests.worker.unattended.support import play_by, task_of
from vamp.records.garbage import DAY, sweep
from vamp.settings.home import Home
from vamp.worker import dev_server
from vamp.worker.workflows import Workflows


def aged(path, days):
    for each in (path, *path.rglob("*")):
        os.utime(each, (then := time.time() - days * DAY, then), follow_symlinks=False)


def test_only_what_has_long_been_unused_goes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    scratch, home = tmp_path / "data/vamp/scratch", Home(tmp_path / "home")
    old = [scratch / name for name in ("temp/old", "work/old", "caches/a1", "caches/a1.changes")]
    old += [tmp_path / "cache/vamp/downloads", home.root / "temporal/damaged-1.db"]
    kept = [tmp_path / "cache/vamp/programs", tmp_path / "data/vamp/worktrees/old", home.root / "temporal/history.db"]
    kept += [scratch / "caches/b2.changes", scratch / "work/new"]
    fresh = [scratch / "temp/new", scratch / "caches/b2", home.root / "temporal/damaged-2.db"]
    for folder in (*old, *kept, *fresh):
        (folder / "inside").mkdir(parents=True)
    (old[0] / "link").symlink_to(kept[1])
    (old[1] / "inside").chmod(0)
    for folder in (*old, *kept):
        aged(folder, 100)
    assert sweep(home)[1] == []
    assert not any(map(os.path.lexists, old)) and all((folder / "inside").exists() for folder in (*kept, *fresh))


def test_the_database_gives_back_the_room_of_deleted_history(tmp_path):
    with closing(sqlite3.connect(database := tmp_path / "history.db", isolation_level=None)) as opened:
        opened.executescript("CREATE TABLE t AS SELECT zeroblob(3e6) x UNION SELECT 1; DELETE FROM t WHERE x != 1")
    dev_server.command(Path("temporal"), database, 1, 2)
    with closing(sqlite3.connect(database)) as opened:
        assert opened.execute("SELECT x FROM t").fetchall() == [(1,)] and database.stat().st_size < 100_000


def test_gc_removes_what_is_done_with_and_a_session_only_when_given_an_age(vamp, model):
    printing, job = run("seq 400000"), run("echo job", background=True)
    play_by(model, task_of, done=[printing, job, "Done."], busy=[printing, run("rm -rf x")])
    done, busy = vamp.turn("done")[0]["sessionId"], vamp.detach("busy")
    vamp.wait_for(busy, "interrupt_request")

    def outputs(session):
        return sorted(file.stat().st_size for file in vamp.home.session_data(session).rglob("*.out"))

    def in_history(session):
        return with_temporal(vamp, lambda client: Workflows(client, "").runs(session))

    old, older, long_ago = str(uuid7()), str(uuid7()), datetime.now(UTC) - timedelta(days=400)
    lines = [event | {"sessionId": old, "timestamp": long_ago.isoformat()} for event in vamp.events(done)]
    vamp.home.session_file(old).write_text(content := "".join(json.dumps(line) + "\n" for line in lines))
    vamp("compact", old, status=None)  # refused, but by a workflow
    wait_for(lambda: "copy of 1 old session" in vamp("gc", "--dry-run").stdout)
    wait_for(lambda: len("job\n") in outputs(done))
    before = outputs(done), outputs(busy)
    preview = vamp("gc", "--dry-run", "--older-than", 365).stdout
    assert f"Would remove session {old}" in preview and done not in preview and "Would remove output" in preview
    assert (outputs(done), outputs(busy)) == before and in_history(old)

    assert "Removed output of ended commands" in vamp("gc").stdout
    assert (outputs(done), outputs(busy)) == ([len("job\n")], before[1])
    wait_for(lambda: not in_history(old))
    assert in_history(done) and len(vamp.events(old)) == len(lines)
    assert vamp("run", "again", "--resume", old).stdout == "Done.\n" and "400000" in said(model.requests[-1])
    vamp.home.session_file(older).write_text(content.replace(old, older))
    vamp("gc", "--older-than", 365)
    assert not vamp.home.session_file(older).exists() and vamp.events(old) and vamp.events(done)
    assert "--older-than" in vamp("gc", "--older-than", "nan", status=2).stderr
