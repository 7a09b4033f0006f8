import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vamp.activities.tools.memory.ranking import hybrid
from vamp.protocol.errors import UsageError, VampError
from vamp.records.memories import Memories


def test_saving_again_makes_one_memory_and_adds_tags(memories):
    first = memories.save("Use uv.\nNever pip.", ["Tooling"])
    again = memories.save("\ufeff Use uv.\r\nNever pip.\r\n", ["#python, build tools"])
    assert memories.newest() == [again] == [first._replace(tags=["build-tools", "python", "tooling"])]
    assert list(memories.matching("tooling", 5)) == [first.number]
    assert memories.file.stat().st_mode & 0o777 == 0o600


def test_reading_makes_no_file(memories):
    assert (memories.newest(), memories.matching("anything", 5), memories.stamp()) == ([], {}, None)
    assert not memories.file.exists()


def test_a_repository_s_folders_and_worktrees_share_memories(session, workspace, tmp_path):
    before_git = Memories(session.home, workspace).save("Saved before `git init`.")
    git = ["git", "-C", workspace, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", tmp_path / "tree"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    (workspace / "src").mkdir()
    (tmp_path / "other").mkdir()
    for folder in (workspace, workspace / "src", tmp_path / "tree"):
        assert Memories(session.home, folder).newest() == [before_git]
    assert Memories(session.home, tmp_path / "other").newest() == []


def test_a_repository_of_dotfiles_joins_no_projects(session, workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace))
    (workspace / ".git").mkdir()
    Memories(session.home, workspace / "one").save("Only for the first project.")
    assert Memories(session.home, workspace / "two").newest() == []


@pytest.mark.parametrize(
    ("content", "query"),
    [
        ("We deploy on Fridays.", "DEPLOYING"),
        ("Le café est en panne.", "cafe"),
        ("数据库使用分区表", "哪个数据库"),
        ("База данных стоит в Риге", "база"),
        ("Set MAX_RETRY_COUNT to 3", "max_retry_count?"),
    ],
)
def test_keywords_match(memories, saved, content, query):
    memory = memories.save(content)
    assert list(memories.matching(query, 5)) == [memory.number]


def test_no_query_is_syntax(memories):
    memory = memories.save("zebra")

    @given(st.text() | st.sampled_from(['"', "a NEAR(b", "text: * ^", "NOT", "_", "\0", "\ud800"]))
    def check(text):
        assert memory.number in memories.matching(f"zebra {text}", 5)

    check()


@pytest.mark.parametrize(
    ("content", "tags", "cause"),
    [(" \n", [], "needs some text"), ("x" * 4001, [], "4,001"), ("x", list(map(str, range(21))), "20 tags")],
)
def test_bad_memories_are_refused(memories, content, tags, cause):
    with pytest.raises(UsageError, match=cause):
        memories.save(content, tags)
    assert memories.newest() == []


def test_saves_at_the_same_time_all_count(memories):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: memories.save(f"Note {number % 8}", [f"tag{number}"]), range(16)))
    assert [len(memory.tags) for memory in memories.newest()] == [2] * 8


def test_a_damaged_file_is_named(memories, saved):
    memories.file.write_bytes(b"not a database" * 100)
    with pytest.raises(VampError, match=memories.file.name):
        memories.newest()


def test_scores_are_normalized_and_then_weighted():
    scores = hybrid(np.array([0.9, 0.5, 0.7], np.float32), np.array([0, 8, 2], np.float32))
    assert scores == pytest.approx([0.7, 0.3, 0.35 + 0.075])
    assert hybrid(np.array([0.4], np.float32), np.array([0], np.float32)) == pytest.approx([0.7])
