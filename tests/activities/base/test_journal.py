import os

import pytest

from tests.support.calls import record
from vamp.activities.base.journal import Operation
from vamp.activities.steps.tools import run_tool
from vamp.protocol.events import AssistantMessage, UserMessage


@pytest.fixture
def synced(monkeypatch, workspace):
    """The inodes that were synced while the workspace was still empty."""
    inodes, fsync = set(), os.fsync

    def spy(descriptor):
        if not (workspace / "made").exists():
            inodes.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", spy)
    return inodes


def test_a_note_and_its_name_outlast_a_power_cut(tmp_path, synced):
    Operation(tmp_path / "journal", "id").note("begun", [1])
    assert Operation(tmp_path / "journal", "id").recall("begun") == [1]
    assert {(tmp_path / name).stat().st_ino for name in ("journal", "journal/id.begun")} <= synced


def test_a_note_that_a_power_cut_left_empty_is_no_note(tmp_path):
    (tmp_path / "id.output").touch()
    assert Operation(tmp_path, "id").recall("output") is None


def test_each_part_has_an_entry_of_its_own(tmp_path):
    (whole := Operation(tmp_path, "id")).part("one").note("done", True)
    assert [each.recall("done") for each in (whole, whole.part("one"), whole.part("two"))] == [None, True, None]


async def test_the_call_is_safe_on_disk_before_its_effect(session, workspace, synced):
    call = {"id": "1", "name": "write_file", "args": {"path": "made", "content": "1"}}
    await record(session, UserMessage(content="Go"), AssistantMessage(model="main", content="", tool_calls=[call]))
    session.state = session.log.tree.state
    synced.clear()
    await run_tool(session, turn := session.state.turn, operation := turn.calls[0].operation)
    assert (workspace / "made").exists()
    files = session.home.session_file(session.id), session.site.data / f"journal/{operation}.begun"
    assert {file.stat().st_ino for file in files} <= synced


def test_a_shorter_note_replaces_a_longer_one(tmp_path):
    operation = Operation(tmp_path / "journal", "id")
    for value in ({"a": "long" * 50}, [1], None, 7):
        operation.note("key", value, sync=False)
        assert operation.recall("key") == value
    assert (tmp_path / "journal/id.key").stat().st_mode & 0o777 == 0o600
