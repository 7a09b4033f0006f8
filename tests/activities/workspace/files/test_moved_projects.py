"""Memories belong to a project, not to its path."""

import hashlib
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.activities.workspace.support import git, repository
from vamp.records.memories import Memories

AS_IN_0_1_0 = """
CREATE TABLE memories (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, content TEXT, tags TEXT, created TEXT);
CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TABLE vectors (number INTEGER, model TEXT, vector BLOB, PRIMARY KEY (number, model));
INSERT INTO memories VALUES (1, '0123456789ab', 'Use uv.', '["tools"]', '2026-01-01T00:00:00+00:00');
INSERT INTO words (rowid, text) VALUES (1, 'Use uv. tools');
PRAGMA user_version = 1;
"""


@pytest.fixture
def known(session):
    return lambda folder: [each.content for each in Memories(session.home, folder).newest()]


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("make", [lambda folder: repository(folder, {"a": "1"}), lambda folder: None])
def test_memories_follow_a_move(session, workspace, known, make, old):
    make(workspace)
    if old:
        (store := session.home.root / "memory").mkdir()
        with closing(sqlite3.connect(store / f"{hashlib.sha256(bytes(workspace)).hexdigest()[:24]}.sqlite")) as db:
            db.executescript(AS_IN_0_1_0)
    else:
        Memories(session.home, workspace).save("Use uv.")
    assert known(workspace) == ["Use uv."]
    moved = workspace.rename(workspace.with_name("moved"))
    workspace.mkdir()
    make(workspace)
    assert known(workspace) == []
    Memories(session.home, workspace).save("A stranger's.")
    assert (known(moved), known(workspace)) == (["Use uv."], ["A stranger's."])
    assert list(Memories(session.home, moved).matching("uv", 5)) == [1]


def test_only_the_same_repository_cloned_anew_has_them(session, workspace, tmp_path, known):
    def clone(name):
        shutil.rmtree(workspace)
        git(tmp_path, "clone", "-q", name, workspace)

    for name in ("ours", "theirs"):
        repository(tmp_path / name, {name: "1"})
    clone("ours")
    assert known(workspace) == [] and not (workspace / ".git/vamp-project").exists()
    Memories(session.home, workspace).save("Ours.")
    assert git(workspace, "status", "--porcelain") == ""
    clone("theirs")
    assert known(workspace) == []
    clone("ours")
    assert known(workspace) == ["Ours."]
