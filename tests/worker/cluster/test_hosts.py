"""Two hosts and a laptop on one Temporal server."""

import json
import shutil
import signal
import threading
import urllib.request

import pytest
from PIL import Image
from temporalio.api.workflowservice.v1 import StartWorkflowExecutionRequest

from tests.support.driver import KEY, assert_whole, data_of, run, said
from tests.support.faults import held_command, kill, with_temporal
from tests.support.waiting import PATIENCE, wait_for
from tests.support.wire import Service
from tests.worker.cluster.support import Machine
from vamp.client import new_id
from vamp.protocol.errors import VampError
from vamp.scripted import Reply, call
from vamp.settings.service.cluster import identity
from vamp.settings.service.keys import new_key, payload_keys, save_keys
from vamp.worker.cluster.directory import Directory


def start(team, host, *flags):
    return team.laptop.detach("work", "--on", f"{host.name}:{host.cwd}", *flags)


def test_a_task_runs_on_its_host_with_nothing_of_the_laptop_and_is_approved_from_there(team):
    east, laptop = team.east, team.laptop
    (outside := east.cwd.parent / "outside.png").write_text("not on offer")
    command = "rm -rf old; echo ran$ONLY_ON_THE_LAPTOP >> first"
    team.model.play(run(command), "All done.")
    client = laptop.popen("run", f"look at @{outside}", "--on", f"east:{east.cwd}")
    [approval] = wait_for(lambda: laptop.json("approvals"))
    assert (approval["args"]["command"], approval["host"], approval["away"]) == (command, "east", False)
    laptop("approve", approval["session"][:30])
    assert (client.communicate(timeout=PATIENCE)[0], client.returncode) == ("All done.\n", 0)

    events = east.events(approval["session"])
    assert (east.cwd / "first").read_text() == "ran\n"
    assert {request.headers["authorization"] for request in team.model.requests} == {f"Bearer {KEY}"}
    assert data_of(events, "user_message")[0]["attachments"] == []
    assert not laptop.events(approval["session"])
    attached = team.west("attach", approval["session"], "--json").stdout
    assert [json.loads(line) for line in attached.splitlines()] == events

    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{team.metrics}/metrics") as page:
        samples = [line for line in page.read().decode().splitlines() if not line.startswith("#")]
    values = {line.partition("{")[0]: float(line.split()[-1]) for line in samples}
    assert values["vamp_steps_total"] >= 2 and values["vamp_approvals_waiting"] == 0
    assert {"vamp_tokens_total", "vamp_cost_microdollars_total", "temporal_request_total"} <= values.keys()
    logged = [json.loads(line) for line in east.log.read_text().splitlines()]
    story = [line["message"] for line in logged if line.get("session") == approval["session"]]
    assert story == ["session_start", "interrupt_request", "interrupt_response", "turn_end"]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"cwd": "/"}, "does not offer /"),
        ({"cwd": ".."}, "does not offer"),
        ({"cwd": "link"}, "does not offer"),
        ({"cwd": "../work-too"}, "does not offer"),
        ({"cwd": "missing"}, "is not a folder on east"),
        ({"host": "north"}, "No host has the name"),
        ({"flags": {"add_dirs": ["/"]}}, "--add-dir"),
        ({"flags": {"config": "/etc/other.yaml"}}, "--config"),
        ({"flags": {"persona": "/etc/hostname"}}, "--persona"),
        ({"flags": {"persona": "notes"}}, "--persona"),
        ({"flags": {"sandbox": "none"}}, "--sandbox"),
        ({"images": ["../outside.png"]}, "An image"),
        ({"op": "shell", "command": "true"}, "!command"),
        ({"op": "handover"}, "handover"),
        ({"text": "x" * 2_000_000}, "1.8 MB"),
    ],
)
def test_a_request_cannot_widen_what_the_host_offers(team, fields, complaint):
    work = team.east.cwd
    if not (work / "link").exists():
        (work / "link").symlink_to(work.parent)
        (work.parent / "work-too").mkdir()
        (work / "notes").write_text("a file, and no persona")
    request = {"op": "send", "host": "east", "cwd": ".", "session": new_id(), "new": True, "text": "hi"} | fields
    with pytest.raises(VampError, match=complaint) as refusal:
        Service(team.laptop.home).call(**request)
    assert refusal.value.status == 2
    assert not team.east.events(request["session"])


def test_a_host_that_names_itself_keeps_to_its_offer(team):
    team.model.play("Done.")
    assert team.east.turn("hello", "--on", "east")[0]["cwd"] == str(team.east.cwd)


def test_what_is_left_for_killed_hosts_takes_effect_in_order_when_they_return(team):
    east, west, laptop = team.east, team.west, team.laptop
    held = held_command(west.cwd, "killed")
    scripts = {"east": run("rm -rf old; echo ran >> second"), "west": run(held.script)}
    team.model.script = lambda request: (
        Reply("Done.") if request.step else scripts["east" if str(east.cwd) in str(request.body) else "west"]
    )
    asking, working = start(team, east), start(team, west)
    approval = east.wait_for(asking, "interrupt_request")["id"]
    held.wait_until_running()
    wait_for(lambda: approval in str(card_of(east)) and working in str(card_of(west)))
    for host in (east, west):
        kill(host, "supervisor", "worker")
        host.worker.wait()

    rows = {row["id"]: row for row in wait_for(lambda: laptop.json("sessions"))}
    assert [(rows[id]["status"], rows[id]["away"]) for id in (asking, working)] == [("waiting", True)] * 2
    assert "echo ran >> second" in laptop("approvals").stdout
    for command in (("send", asking, "one"), ("send", asking, "two"), ("approve", asking), ("stop", working)):
        assert "is away" in laptop(*command).stderr
    assert "nothing was started" in laptop("run", "more", "--on", "east", status=1).stderr
    viewer = laptop.popen("attach", working)
    assert "west is away" in viewer.stderr.readline()

    east.offer(), west.offer()
    assert viewer.wait(PATIENCE) == 130
    east.wait_for(asking, "turn_end")
    assert [message["content"] for message in data_of(east.events(asking), "user_message")] == ["work", "one", "two"]
    assert ((east.cwd / "second").read_text(), held.runs) == ("ran\n", 1)


def test_no_second_worker_takes_a_name_and_a_wrong_key_is_named(team, port, tmp_path):
    rival, copy, stranger = (Machine(tmp_path / name, team.model, port) for name in ("rival", "copy", "stranger"))
    shutil.copytree(team.east.home.root / "cluster", copy.home.root / "cluster")
    for machine in (rival, copy):
        save_keys(machine.home, payload_keys(team.east.home))
    save_keys(stranger.home, [new_key()])
    attempts = {
        "belongs to another home": rival.popen("worker", "--name", "East", "."),
        "is a copy": copy.popen("worker"),
        "vamp key import": stranger.popen("sessions"),
    }
    try:
        for complaint, attempt in attempts.items():
            [line] = attempt.communicate(timeout=PATIENCE)[1].splitlines()
            assert (complaint in line, attempt.returncode) == (True, 2), line
    finally:
        for machine in (rival, copy, stranger):
            machine.shut_down()
    hosts = {host["name"]: host for host in team.laptop.json("hosts")}
    assert (len(hosts), hosts["east"]["status"], hosts["east"]["folders"]) == (3, "present", [str(team.east.cwd)])
    assert "is running" in team.laptop("hosts", "--forget", "east", status=1).stderr


def card_of(machine):
    async def read(client):
        return await Directory(client).card(identity(machine.home).id)

    return with_temporal(machine, read)


def test_a_partition_delays_work_and_repeats_nothing(team):
    west, held = team.west, held_command(team.west.cwd, "parted")
    team.model.play(run(held.script), run("echo once >> parted.log"), "Done.")
    session, asked = start(team, west), len(team.model.requests)
    held.wait_until_running()
    team.link.cut()
    try:
        held.release()
        west.wait_for(session, "tool_result")
        assert "Cannot reach the cluster" in west("run", "more", status=1).stderr
    finally:
        team.link.mend()
    assert west.wait_for(session, "turn_end")["outcome"] == "done"
    assert_whole(west.events(session))
    assert (held.runs, (west.cwd / "parted.log").read_text()) == (1, "once\n")
    assert [request.step for request in team.model.requests[asked:] if request.step] == [1, 2]


def test_a_replay_does_nothing_and_a_drain_loses_nothing(team):
    east, laptop, go = team.east, team.laptop, threading.Event()
    team.model.play("First.")
    session = start(team, east)
    east.wait_for(session, "turn_end")
    stop = {"op": "stop", "session": session, "id": new_id()}
    assert Service(laptop.home).call(**stop) is False

    async def find(client):
        async for each in client.list_workflows("WorkflowType='Request'"):
            history = await client.get_workflow_handle(each.id, run_id=each.run_id).fetch_history()
            started = history.events[0].workflow_execution_started_event_attributes
            if stop["id"] in str(await client.data_converter.decode(started.input.payloads)):
                return started
        return None

    recorded = wait_for(lambda: with_temporal(east, find))

    async def replay(client):
        copied = {name: getattr(recorded, name) for name in ("workflow_type", "task_queue", "input")}
        again = StartWorkflowExecutionRequest(namespace="default", workflow_id=new_id(), request_id=new_id(), **copied)
        await client.workflow_service.start_workflow_execution(again)
        async for _ in client.get_workflow_handle(again.workflow_id).fetch_history_events(wait_new_event=True):
            pass

    team.model.script = lambda _: go.wait(PATIENCE) and Reply("Second.")
    asked = len(team.model.requests)
    laptop("send", session, "again")
    wait_for(lambda: team.model.requests[asked:])
    east.worker.send_signal(signal.SIGTERM)
    wait_for(lambda: "draining" in east.log.read_text())
    go.set()
    assert east.worker.wait(PATIENCE) == 0
    assert data_of(east.events(session), "assistant_message")[-1]["content"] == "Second."
    east.offer()
    assert east.wait_for(session, "turn_end", 2)["outcome"] == "done"
    assert len(team.model.requests) == asked + 1

    go.clear()  # the new worker has no memory of the stop but its notes
    east("send", session, "a third time")
    wait_for(lambda: "a third time" in said(team.model.requests[-1]))
    with_temporal(east, replay, owner=False)
    go.set()
    assert east.wait_for(session, "turn_end", 3)["outcome"] == "done"


def test_a_session_moves_with_its_large_values_and_its_pending_approval(team):
    east, west, paste = team.east, team.west, "a long paste " * 20_000
    Image.new("RGB", (8, 8), "red").save(west.cwd / "shot.png")
    team.model.play(run("rm -rf old; echo ran >> moved"), "Done.")
    old = west("run", "see @shot.png", "--detach", input=paste).stdout.strip()
    west.wait_for(old, "interrupt_request")
    exported = west("export", old, "--format", "jsonl").stdout
    west("stop", old)

    session = east("import", input=exported).stdout.strip()
    assert session != old
    team.laptop("approve", session)
    assert east.wait_for(session, "turn_end")["outcome"] == "done"
    assert (east.cwd / "moved").read_text() == "ran\n"
    [message] = data_of(east.events(session), "user_message")
    assert paste.strip() in message["content"]
    blob = f"blobs/{message['images'][0]['blob']}"
    assert (east.home.session_data(session) / blob).read_bytes() == (west.home.session_data(old) / blob).read_bytes()


def test_a_rotated_key_is_needed_by_all_and_old_sessions_still_open(team):
    east, laptop = team.east, team.laptop
    team.model.play(run("rm -rf old; echo ran >> rotated"), "Done.")
    session = start(team, east)
    east.wait_for(session, "interrupt_request")
    east("key", "rotate")
    assert "payload key" in laptop("send", session, "hello", status=2).stderr
    keys = east("key", "export").stdout
    for machine in (laptop, team.west):
        machine("key", "import", input=keys)
    east("key", "retire")
    kill(east, "worker")  # so that it must replay a history that it can no longer read
    wait_for(lambda: east.log.read_text().count("is ready") == 2)
    laptop("approve", session)
    assert east.wait_for(session, "turn_end")["outcome"] == "done"
    assert (east.cwd / "rotated").read_text() == "ran\n"


def test_a_diff_larger_than_a_payload_reaches_the_laptop_whole(team):
    team.model.play(call("write_file", path="big.txt", content="a line of text, and more\n" * 60_000), "Done.")
    session = start(team, team.west, "--ask")
    asked = team.west.wait_for(session, "interrupt_request")["payload"]
    [approval] = team.laptop.json("approvals")
    assert (approval["diff"], approval["args"]) == (asked["diff"], asked["args"])
    assert team.laptop("stop", session).stdout == "Stopped.\n"
    assert not (team.west.cwd / "big.txt").exists()
