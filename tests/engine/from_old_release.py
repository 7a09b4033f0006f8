"""An upgrade, as a user makes it. `.ci/upgrade` runs this, with the earlier release's command in VAMP_OLD_RELEASE."""

import json
import os
import sys

import psutil
import pytest

from tests.support import driver
from tests.support.driver import assert_whole, data_of, run, said
from tests.support.faults import with_temporal
from tests.support.waiting import wait_for
from tests.worker.unattended.support import git
from vamp.scripted import Reply, call

WORK = {
    "Edit.": call("write_file", path="edited.txt", content="new\n"),
    "Clean.": run("rm -rf build; echo cleaned >> cleaned.txt"),
    "Tidy.": run("echo tidy > tidied.txt"),
}


def script(request):
    last = next(each for each in reversed(request.body["messages"]) if "<reminder>" not in str(each["content"]))
    return WORK.get(str(last["content"]), Reply("Done."))


def run_of(vamp, workflow):
    return with_temporal(vamp, lambda client: client.get_workflow_handle(workflow).describe()).run_id


@pytest.mark.parametrize("service", ["running", "stopped"])
def test_all_that_the_old_release_stored_goes_on(own_vamp, model, workspace, monkeypatch, service):
    vamp, model.script = own_vamp, script
    git(workspace, "init", "-q")
    git(workspace, "commit", "-qm", "Start", "--allow-empty")
    with monkeypatch.context() as old:
        old.setattr(driver, "EXECUTABLE", os.environ["VAMP_OLD_RELEASE"])
        edited, forked = (vamp.turn(prompt)[0]["sessionId"] for prompt in ("Edit.", "First."))
        vamp.turn("Left behind.", "--resume", forked)
        vamp("fork", forked, "--at", 2)
        vamp.turn("On the fork.", "--resume", forked)
        asking = vamp.detach("Clean.")
        approval = vamp.wait_for(asking, "interrupt_request")["id"]
        vamp("memory", "add", "Releases go out with `make ship`.")
        schedule = vamp("schedule", "add", "0 0 1 1 *", "Tidy.").stdout.strip()
        runs = {workflow: run_of(vamp, workflow) for workflow in (edited, f"{forked}/2", asking)}
        if service == "stopped":
            vamp("service", "stop")
    stored = {session: vamp.home.session_file(session).read_bytes() for session in (edited, forked, asking)}
    (vamp.home.root / "hooks.json").write_text(
        json.dumps({"hooks": [{"event": "on_turn_end", "command": "cat >> ../ends"}]})
    )

    assert {row["id"] for row in vamp.json("sessions")} == stored.keys()
    assert [each["id"] for each in vamp.json("approvals")] == [approval]
    vamp("approve", approval)
    assert os.path.dirname(psutil.Process(vamp.service["pids"]["worker"]).cmdline()[0]) == os.path.dirname(
        sys.executable
    )
    assert vamp.wait_for(asking, "turn_end")["outcome"] == "done"
    assert (workspace / "cleaned.txt").read_text() == "cleaned\n"
    wait_for(lambda: (ends := workspace.parent / "ends").exists() and asking in ends.read_text(), "the hook")

    vamp("undo", edited)
    assert not (workspace / "edited.txt").exists()
    vamp("redo", edited)
    assert (workspace / "edited.txt").read_text() == "new\n"

    events = vamp.turn("Ship the release.", "--resume", forked)
    story = said(model.requests[-1])
    assert [words in story for words in ("First.", "Left behind.", "On the fork.")] == [True, False, True]
    [memory] = vamp.json("memory")
    assert [each["keys"] for each in data_of(events, "reminder") if each["source"] == "memory"] == [[memory["id"]]]
    vamp("branches", forked, "--switch", 1)
    vamp.turn("Back.", "--resume", forked)
    assert "Left behind." in said(model.requests[-1])

    vamp("schedule", "run", schedule)
    [done] = vamp.json("schedule", "list")[0]["runs"]
    assert git(workspace, "show", f"{done['branch']}:tidied.txt") == "tidy"

    assert {workflow: run_of(vamp, workflow) for workflow in runs} == runs  # each replayed: none began again
    for session, before in stored.items():
        assert vamp.home.session_file(session).read_bytes().startswith(before)
        assert_whole(vamp.events(session))
