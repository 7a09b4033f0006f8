import json
import signal
from pathlib import Path

import pytest

from tests.support.driver import assert_whole, model_entry, run
from tests.support.faults import held_command, history_of, kill, with_temporal
from tests.support.waiting import wait_for
from tests.worker.unattended.support import Held, git, lose_everything, play_by, worktrees
from vamp.client import new_id
from vamp.protocol.batches import RACE, Ticket
from vamp.scripted import error

CHECK = ("--until", "grep -q right answer.txt")
FIX = run("echo right >> answer.txt")


@pytest.fixture
def entrants(vamp, model, repository):
    """Scripts a model for each name, and returns the arguments that race them."""

    def enter(settings=None, **scripts):
        price = {"input": 0, "output": 1000}  # a cent a call
        models = {name: model_entry(model, price=price) | {"model": f"openai/{name}"} for name in scripts}
        vamp.configure(models=models, **settings or {})
        play_by(model, lambda request: request.body["model"], **scripts)
        return "race", "fix it", "--models", ",".join(scripts)

    return enter


def test_a_race_outlives_every_process_and_the_database_and_is_chosen_later(vamp, entrants, repository):
    (repository / "draft.txt").write_text("uncommitted\n")
    slow = Held("Done.")
    race = entrants(a=[FIX, "Done."], b=[run("cat draft.txt >> answer.txt"), slow, FIX, "Done."], c=[error(400, "no")])
    client = vamp.popen(*race, *CHECK)
    slow.wait_until_asked()
    client.kill()
    lose_everything(vamp)
    slow.go.set()
    id = vamp.json("race", "--list")[0]["id"]
    a, b, c = vamp.json("race", "--resume", id[:18])["attempts"]
    assert [(each["status"], each["passed"]) for each in (a, b, c)] == [
        ("done", True),
        ("done", True),
        ("failed", None),
    ]
    assert (b["files"], b["added"], b["removed"], b["spent"]["cost"]) == (1, 2, 0, pytest.approx(0.04))
    assert_whole(vamp.events(b["session"]))
    assert (repository / "answer.txt").read_text() == "wrong\n"
    assert "+uncommitted" in vamp("race", "--resume", id, "--diff", 2).stdout

    (repository / "answer.txt").write_text("mine\n")
    assert "no longer apply" in vamp("race", "--resume", id, "--apply", 2, status=1).stderr
    assert "no attempt 4" in vamp("race", "--resume", id, "--apply", 4, status=2).stderr
    assert ((repository / "answer.txt").read_text(), len(worktrees(repository))) == ("mine\n", 3)

    git(repository, "checkout", "answer.txt")
    vamp("race", "--resume", id, "--apply", 2)
    assert (repository / "answer.txt").read_text() == "wrong\nuncommitted\nright\n"
    assert (worktrees(repository), git(repository, "branch")) == ([], "* main")
    assert "Attempt 2 has been applied" in vamp("race", "--resume", id, "--apply", 1, status=1).stderr
    assert "Restored answer.txt." in vamp("undo", id).stdout
    assert (repository / "answer.txt").read_text() == "wrong\n"
    vamp("redo", b["session"])
    assert (repository / "answer.txt").read_text() == "wrong\nuncommitted\nright\n"


def test_the_first_to_pass_is_applied_across_a_kill_and_the_rest_stop(vamp, entrants, repository):
    never = Held("Done.")
    setup = held_command(repository, "setup")
    race = entrants({"worktree": {"setup": setup.script}}, slow=[never], quick=[FIX, "Done."])
    client = vamp.popen(*race, *CHECK, "--first", "--json")

    def setting_up():
        folders = [Path(line.split()[0]) for line in worktrees(repository)]
        return len(folders) == 2 and all((each / "setup.runs").exists() for each in folders) and folders

    folders = wait_for(setting_up, "both set-up commands")
    kill(vamp, "worker")
    for folder in folders:
        (folder / "setup.go").touch()
    standings = json.loads(client.communicate()[0])
    never.go.set()
    assert (client.returncode, standings["applied"]) == (0, 2)
    assert [attempt["status"] for attempt in standings["attempts"]] == ["stopped", "done"]
    assert ((repository / "answer.txt").read_text(), worktrees(repository)) == ("wrong\nright\n", [])
    assert git(repository, "status", "--porcelain") == "M answer.txt"  # and nothing that the set-up made
    start = history_of(vamp, standings["attempts"][1]["session"]).events[0].workflow_execution_started_event_attributes
    assert start.parent_workflow_execution.workflow_id == f"race-{standings['id']}"


def test_a_first_winner_that_no_longer_applies_is_kept(vamp, entrants, repository):
    last = Held("Done.")
    client = vamp.popen(*entrants(a=[FIX, last], b=[error(400, "no")]), *CHECK, "--first")
    last.wait_until_asked()
    (repository / "answer.txt").write_text("mine\n")
    last.go.set()
    assert "no longer apply" in client.communicate()[1]
    assert (client.returncode, (repository / "answer.txt").read_text(), len(worktrees(repository))) == (1, "mine\n", 2)


def test_an_approval_surfaces_and_ctrl_c_stops_all_but_keeps_the_work(vamp, entrants, repository):
    client = vamp.popen(*entrants(a=[FIX, run("rm -rf answer.txt")], b=["Done."]))
    assert any("vamp approve" in line for line in iter(client.stderr.readline, ""))
    id = vamp.json("race", "--list")[0]["id"]
    assert "still running" in vamp("race", "--resume", id, "--apply", 1, status=1).stderr
    client.send_signal(signal.SIGINT)
    assert (client.wait(), vamp.json("approvals"), len(worktrees(repository))) == (130, [], 2)
    vamp("race", "--resume", id, "--discard")
    assert ((repository / "answer.txt").read_text(), worktrees(repository)) == ("wrong\n", [])


def test_a_race_that_nobody_passes_says_so_in_its_status(vamp, entrants, repository):
    race = entrants(a=["Done."], b=["Done."])
    assert "limit" in vamp(*race, *CHECK, "--first", "--max-steps", 1, status=3).stdout
    assert "cannot run" in vamp(*race, "--until", "no-such-check", status=1).stdout
    race = entrants({"worktree": {"setup": "echo no compiler; false"}}, a=["Done."], b=["Done."])
    assert "no compiler" in vamp(*race, status=1).stdout
    assert len(worktrees(repository)) == 4


def test_bad_input_starts_nothing(vamp, model, repository, tmp_path):
    before = vamp.json("race", "--list")
    assert "not in a git repository" in vamp("race", "x", "--models", "main,main", cwd=tmp_path, status=2).stderr
    for args, cause in {
        ("x", "--models", "main"): "2 to 16 models",
        ("x", "--models", "main,mian"): "Did you mean main?",
        (" ", "--models", "main,main"): "prompt is empty",
        ("x", "--models", "main,main", "--first"): "--until",
        ("--apply", 1): "--resume",
        ("--resume", "zz"): "No race",
    }.items():
        assert cause in vamp("race", *args, status=2).stderr
    assert (vamp.json("race", "--list"), model.requests) == (before, [])


@pytest.mark.parametrize("sealed", [False, True])
def test_a_workflow_that_is_unsealed_or_copied_does_nothing(vamp, sealed):
    vamp("service", "start")
    race = new_id()
    id = f"race-{new_id() if sealed else race}"
    ticket = Ticket(id=race) if sealed else {"id": race}
    with_temporal(vamp, lambda client: client.start_workflow(RACE, ticket, id=id, task_queue="vamp"), owner=sealed)
    with_temporal(vamp, lambda client: client.get_workflow_handle(id).result())
    events = history_of(vamp, id).events
    assert not any(event.HasField("activity_task_scheduled_event_attributes") for event in events)
