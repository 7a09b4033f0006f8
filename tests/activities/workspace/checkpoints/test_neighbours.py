"""Checkpoints stay right when what surrounds a turn changes."""

import pytest

from tests.activities.workspace.checkpoints.support import turn, undo
from tests.activities.workspace.support import contents, put
from vamp.activities.steps.turn_end import run_check
from vamp.activities.workspace.checkpoints import camera, pruning, scanning
from vamp.protocol.errors import VampError
from vamp.protocol.events import Draft, UserMessage


async def test_a_file_that_is_no_longer_hidden_is_not_taken_for_a_command_s(session, workspace, monkeypatch):
    monkeypatch.setattr(scanning, "TICK", 0)
    put(workspace, files := {"kubeconfig": "secret", "a": "1"})
    with monkeypatch.context() as one_shell:
        one_shell.setattr(camera, "hidden_paths", lambda _: [workspace / "kubeconfig"])
        async with turn(session, "earlier"):
            pass
    async with turn(session):
        put(workspace, {"a": "2"})
    await undo(session)
    assert contents(workspace) == files


async def test_a_turn_that_goes_on_after_it_was_pruned_keeps_its_later_changes(session, workspace, monkeypatch):
    store = session.host.checkpoints.store_of(session.workspace)
    put(workspace, {"a": "1"})
    async with turn(session):
        put(workspace, {"early": "1"})
    with monkeypatch.context() as a_month_later:
        a_month_later.setattr(pruning, "KEPT_DAYS", -1)
        await pruning.prune(session.home, store)
    async with turn(session):
        put(workspace, {"a": "2"})
    await pruning.prune(session.home, store, thorough=True)
    await undo(session)
    assert contents(workspace) == {"a": "1", "early": "1"}


async def test_a_path_to_keep_that_matches_nothing_is_refused(session, workspace):
    async with turn(session):
        put(workspace, {"notes": "saved by the user"})
    with pytest.raises(VampError, match=r"Nothing was undone.*: ntoes\."):
        await undo(session, spared=[f"{workspace}/ntoes"])
    assert contents(workspace) == {"notes": "saved by the user"}


async def test_what_a_turn_s_check_changes_is_undone_with_it(session, workspace):
    put(workspace, files := {"data": "1"})
    session.options.until = "rm data; touch report"
    await session.log.append(1, Draft.of("t", UserMessage(content="Go.")))
    await run_check(session)
    await session.turns.end("t")
    assert contents(workspace) == {"report": ""}
    await undo(session)
    assert contents(workspace) == files
