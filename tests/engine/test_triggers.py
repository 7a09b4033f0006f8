"""Hooks that belong to no call run once each, whatever happens around them."""

import json

import pytest

from tests.support.driver import run
from tests.support.faults import held_command, kill
from tests.support.waiting import wait_for
from tests.worker.unattended.support import git


@pytest.fixture
def hooks(vamp):
    file = vamp.home.root / "hooks.json"

    def write(*hooks):
        file.write_text(json.dumps({"hooks": [{"event": event, "command": command} for event, command in hooks]}))

    yield write
    file.unlink()


def lines(file):
    return file.read_text().splitlines() if file.exists() else []


def test_a_kill_during_the_first_of_two_hooks_loses_and_repeats_neither(vamp, model, workspace, hooks):
    """One session waits for a person and the other is idle, so nothing else would wake them."""
    held = {event: held_command(workspace, event) for event in ("on_approval", "on_turn_end")}
    hooks(*((event, command) for event in held for command in (held[event].script, f"echo {event} >> second")))
    idle = vamp.turn("hello")[0]["sessionId"]
    model.play(run("rm -rf x"), "Done.")
    asking = vamp.detach("clean up")
    for first in held.values():
        first.wait_until_running()
    kill(vamp, "worker")
    for first in held.values():
        first.release()
    wait_for(lambda: len(lines(workspace / "second")) == 2)
    hooks()
    vamp("approve", asking)
    vamp("run", "more", "--resume", idle, "--yes")
    assert sorted(lines(workspace / "second")) == sorted(held)
    assert [first.runs for first in held.values()] == [1, 1]


def test_a_slow_hook_delays_neither_an_answer_nor_the_next_turn(vamp, model, workspace, hooks):
    held = held_command(workspace)
    hooks(("on_approval", held.script), ("on_turn_end", held.script))
    model.play(run("rm -rf x"), "Done.")
    session = vamp.detach("clean up")
    held.wait_until_running()
    vamp("approve", session)
    vamp.wait_for(session, "turn_end")
    vamp("run", "more", "--resume", session)
    wait_for(lambda: held.runs == 3)
    held.release()


def test_a_fork_into_a_worktree_runs_no_hook_of_the_turns_that_it_copies(vamp, model, workspace, tmp_path, hooks):
    git(workspace, "init", "-q")
    heard = tmp_path / "heard"
    hooks(("on_session_start", f"cat >> {heard}"), ("on_turn_end", f"cat >> {heard}"))
    model.play("One.", "Two.")
    session = vamp.turn("one")[0]["sessionId"]
    vamp.turn("two", "--resume", session)
    vamp("fork", session, "--at", 2, "--worktree")
    model.play("Three.")
    vamp.turn("three", "--resume", vamp.json("sessions")[0]["id"])
    wait_for(lambda: all(answer in heard.read_text() for answer in ("One.", "Two.", "Three.")))
    assert sorted(json.loads(line).get("answer", "") for line in lines(heard)) == ["", "One.", "Three.", "Two."]
