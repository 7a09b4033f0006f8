import threading

from tests.support.driver import assert_whole, data_of, model_entry, run
from tests.support.faults import held_command, history_of, kill
from tests.support.wire import Service
from vamp.scripted import Reply, call


def spawn(*tasks, **args):
    return Reply(calls=[("spawn_agent", {"task": task} | args) for task in tasks])


def by_task(model, **scripts):
    """Each conversation is scripted by its first message."""

    def script(request):
        task = next(message["content"] for message in request.body["messages"] if message["role"] == "user")
        replies = scripts[task]
        reply = replies[min(request.step, len(replies) - 1)]
        return Reply(reply) if isinstance(reply, str) else reply() if callable(reply) else reply

    model.script = script


def children(vamp, session):
    return [result["details"]["child"] for result in data_of(vamp.events(session), "tool_result")]


def test_sub_agents_run_at_once_as_child_workflows_with_a_fresh_context(vamp, model):
    together = threading.Barrier(3)
    by_task(model, lead=[spawn("look", "look", "look"), "Done."], look=[lambda: Reply(f"report {together.wait(60)}")])
    events = vamp.turn("lead")
    session = events[0]["sessionId"]
    assert sorted(result["content"] for result in data_of(events, "tool_result")) == [f"report {n}" for n in range(3)]
    assert [len(request.body["messages"]) for request in model.requests[1:4]] == [2, 2, 2]
    start = history_of(vamp, children(vamp, session)[0]).events[0].workflow_execution_started_event_attributes
    assert start.parent_workflow_execution.workflow_id == session


def test_a_childs_approval_surfaces_in_its_parent_and_survives_a_kill(vamp, model, workspace):
    by_task(model, lead=[spawn("clean"), "Done."], clean=[run("rm -rf x; echo ran >> log"), "Cleaned."])
    client = vamp.popen("run", "lead")
    assert any("vamp approve" in line for line in iter(client.stderr.readline, ""))
    parent = vamp.json("sessions")[0]
    assert parent["status"] == "waiting"
    kill(vamp, "worker", "temporal")
    vamp("approve", parent["id"])
    assert client.communicate()[0].strip() == "Done."
    assert (workspace / "log").read_text() == "ran\n"
    assert len(model.requests) == 4
    assert_whole(vamp.events(parent["id"]))


def test_a_stop_reaches_children_and_their_commands(vamp, model, workspace):
    held = held_command(workspace)
    by_task(model, lead=[spawn("work")], work=[run(held.script)])
    session = vamp.detach("lead")
    held.wait_until_running()
    vamp("stop", session)
    assert [end["outcome"] for end in data_of(vamp.events(children(vamp, session)[0]), "turn_end")] == ["stopped"]
    assert len(model.requests) == 2


def test_children_that_write_take_turns_and_are_undone_with_their_parent(vamp, model, workspace):
    scripts = {name: [run(f"echo {name} >> log"), run(f"echo {name} >> log"), "Done."] for name in "ab"}
    by_task(model, lead=[spawn("a", "b"), "Done."], **scripts)
    session = vamp.turn("lead")[0]["sessionId"]
    assert "".join((workspace / "log").read_text().split()) in ("aabb", "bbaa")
    vamp("undo", session)
    assert not (workspace / "log").exists()


def test_a_child_has_no_more_rights_than_its_parent(vamp, model, workspace):
    write = call("write_file", path="x", content="")
    by_task(model, lead=[spawn("write", profile="coder"), "Done."], write=[write, run("touch x"), "Tried."])
    vamp.turn("lead", "--plan")
    vamp.configure(profiles={"coder": {"tools": ["spawn_agent"]}, "free": {}})
    by_task(model, lead=[spawn("write", profile="free"), "Done."], write=[write, run("touch x"), "Tried."])
    vamp.turn("lead")
    assert not (workspace / "x").exists()


def test_a_childs_steps_show_as_the_output_of_its_call(vamp, model):
    following = threading.Event()
    by_task(model, lead=[spawn("look"), "Done."], look=[lambda: following.wait(60) and run("echo looking"), "Seen."])
    updates = Service(vamp.home).follow(vamp.detach("lead"))
    next(updates)
    following.set()
    assert next(each["text"] for each in updates if each["kind"] == "tool_output") == "execute_command: echo looking\n"


def test_nesting_is_bounded(vamp, model):
    by_task(model, deeper=[spawn("deeper"), "Done."])
    vamp.turn("deeper")
    assert len(model.requests) == 6
    assert "nest 2 deep" in model.requests[3].body["messages"][-1]["content"]


def test_a_budget_counts_children_and_can_be_raised(vamp, model):
    assert "price" in vamp("run", "lead", "--budget", 1, status=2).stderr
    vamp.configure(models={"main": model_entry(model, price={"input": 0, "output": 100_000})})  # $1 a call
    by_task(model, lead=[spawn("loop"), "Done."], loop=[run("true")])
    events = vamp.turn("lead", "--budget", 3, status=3)
    assert len(model.requests) == 3
    assert "did not finish (limit)" in data_of(events, "tool_result")[0]["content"]
    session = events[0]["sessionId"]
    vamp("run", "go on", "--resume", session, status=3)
    assert vamp("run", "go on", "--resume", session, "--budget", 5).stdout.strip() == "Done."
