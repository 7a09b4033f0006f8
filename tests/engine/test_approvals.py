import json

from tests.support.driver import data_of, run, said
from vamp.scripted import call


def waiting(vamp, model, workspace, *flags):
    (workspace / "build").mkdir()
    model.play(run("rm -rf build"), "Done.")
    session = vamp.detach("clean up", *flags)
    return session, vamp.wait_for(session, "interrupt_request")["id"]


def test_of_two_answers_the_first_wins_and_the_second_is_told(vamp, model, workspace):
    session, approval = waiting(vamp, model, workspace)
    shells = {True: vamp.popen("approve", approval), False: vamp.popen("deny", approval)}
    errors = {approved: shell.communicate()[1] for approved, shell in shells.items()}
    vamp.wait_for(session, "turn_end")
    [response] = data_of(vamp.events(session), "interrupt_response")
    won = response["approved"]
    assert (shells[won].returncode, shells[not won].returncode) == (0, 1)
    assert "already answered" in errors[not won]
    assert (workspace / "build").exists() != won


def test_a_reason_reaches_the_model_and_the_turn_goes_on(vamp, model, workspace):
    session, _ = waiting(vamp, model, workspace)
    assert [row["session"] for row in vamp.json("approvals")].count(session) == 1
    vamp("deny", session, "--reason", "that is my only copy")
    assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    assert "that is my only copy" in said(model.requests[-1])
    assert (workspace / "build").exists()


def test_a_stop_withdraws_the_approval(vamp, model, workspace):
    session, approval = waiting(vamp, model, workspace)
    vamp("stop", session)
    assert "no longer pending" in vamp("approve", approval, status=1).stderr
    assert (workspace / "build").exists()


def test_a_plan_is_redrafted_then_carried_out_and_nothing_changes_before(vamp, model, workspace):
    write = call("write_file", path="new.txt", content="hi")
    plan = "1. Write new.txt\n2. Check it"
    drafts = call("submit_plan", plan="1. Wing it"), call("submit_plan", plan=plan)
    model.play(write, run("echo hi > new.txt"), *drafts, write, "Done.")
    session = vamp.detach("add a file", "--plan", "--yes")
    assert vamp.wait_for(session, "interrupt_request")["kind"] == "plan_approval"
    vamp("deny", session, "--reason", "more detail")
    vamp.wait_for(session, "interrupt_request", 2)
    assert not (workspace / "new.txt").exists()
    vamp("approve", session)
    vamp.wait_for(session, "turn_end")
    results = data_of(vamp.events(session), "tool_result")
    assert [result["status"] for result in results] == ["denied", "error", "denied", "success", "success"]
    assert [todo["description"] for todo in results[3]["details"]["todos"]] == ["Write new.txt", "Check it"]
    assert len({json.dumps(request.body["tools"]) for request in model.requests}) == 1  # the gate enforces the mode
