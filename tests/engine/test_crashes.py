"""A start of the service costs seconds, so these kill the shared one, which is running already."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from tests.support.driver import KEY, assert_whole, data_of, run
from tests.support.faults import EVERYTHING, held_command, kill
from tests.support.waiting import wait_for
from vamp.scripted import Reply, error
from vamp.settings.service.files import ServiceFiles
from vamp.settings.service.processes import service_processes


def test_ten_clients_at_once_make_one_service(own_vamp):
    with ThreadPoolExecutor(10) as clients:
        answers = list(clients.map(lambda _: own_vamp("run", "hello").stdout, range(10)))
    assert answers == ["Done.\n"] * 10
    assert sorted(service_processes(own_vamp.home).values()) == sorted(EVERYTHING)
    assert own_vamp.json("service", "status")["pids"].keys() == set(EVERYTHING)
    own_vamp("service", "stop")
    assert not service_processes(own_vamp.home)
    assert len(own_vamp.json("sessions")) == 10
    assert not own_vamp.json("service", "status")["running"]


def test_a_command_outlives_every_kill_and_runs_once(vamp, model, workspace):
    kills = [("worker",), ("temporal",), EVERYTHING]
    commands = [held_command(workspace, f"step{number}") for number in range(len(kills))]
    model.play(*(run(command.script) for command in commands), "Done.")
    client = vamp.popen("run", "work", "--json")
    for command, parts in zip(commands, kills, strict=True):
        command.wait_until_running()
        kill(vamp, *parts)
        command.release()
    events = [json.loads(line) for line in client.communicate()[0].splitlines()]
    assert client.returncode == 0
    assert events == vamp.events(events[0]["sessionId"])
    assert_whole(events)
    assert [result["content"].strip() for result in data_of(events, "tool_result")] == [
        f"step{number} finished" for number in range(len(kills))
    ]
    assert [command.runs for command in commands] == [1] * len(kills)
    assert [request.headers["authorization"] for request in model.requests] == [f"Bearer {KEY}"] * 4
    assert not [file for file in vamp.home.root.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_either_record_rebuilds_the_other(vamp, model, workspace):
    database = ServiceFiles(vamp.home).database
    model.play(run("echo a >> log"), run("rm -rf log.old; echo b >> log"), "Done.")
    sessions = []
    for _ in range(4):
        sessions.append(vamp.detach("work"))
        vamp.wait_for(sessions[-1], "interrupt_request")
    files = [vamp.home.session_file(session) for session in sessions]
    whole = [file.read_bytes() for file in files]

    kill(vamp, *EVERYTHING)
    lines = whole[2].splitlines(keepends=True)
    files[0].unlink()
    files[1].write_bytes(whole[1][:-200])
    files[2].write_bytes(b"".join([*lines[:2], lines[2][:40] + b"\n", *lines[3:]]))
    files[3].write_bytes(b"".join(whole[3].splitlines(keepends=True)[:3]))
    assert {row["id"] for row in vamp.json("sessions")} >= set(sessions)
    for session in sessions:
        vamp("send", session, "still there?")
    assert [file.read_bytes() for file in files] == whole

    kill(vamp, *EVERYTHING)
    shutil.rmtree(database.parent)
    vamp("approve", sessions[0])
    vamp.wait_for(sessions[0], "turn_end")

    kill(vamp, *EVERYTHING)
    for file in database.parent.iterdir():
        file.write_bytes(b"garbage" * 1000)
    for session in sessions[1:]:
        vamp("approve", session)
        vamp.wait_for(session, "turn_end")
    assert sorted((workspace / "log").read_text().split()) == ["a"] * 4 + ["b"] * 4
    for session in sessions:
        assert_whole(vamp.events(session))
        assert [message["content"] for message in data_of(vamp.events(session), "user_message")] == [
            "work",
            "still there?",
        ]

    finished = files[1].read_bytes()  # the new database has learnt the whole story from the file
    kill(vamp, "worker")
    files[1].unlink()
    vamp("attach", sessions[1])
    assert files[1].read_bytes() == finished


def test_after_a_reboot_a_session_waits_for_its_key_and_says_so(vamp, model):
    model.script = lambda _: error(503, "down")
    session = vamp.detach("hello")
    vamp.wait_for(session, "retry")
    kill(vamp, *EVERYTHING)
    model.script = lambda _: Reply("Back.")
    del vamp.env["SCRIPTED_KEY"]
    vamp("service", "start")
    wait_for(lambda: data_of(vamp.events(session), "retry")[-1]["at"] is None)
    assert vamp.json("sessions")[0]["status"] == "waiting"
    assert "SCRIPTED_KEY" in data_of(vamp.events(session), "retry")[-1]["reason"]
    vamp.env["SCRIPTED_KEY"] = KEY
    assert vamp("attach", session).stdout.strip().endswith("Back.")


def test_a_newer_client_replaces_the_service_and_sessions_keep_their_keys(vamp, model, workspace):
    held = held_command(workspace)
    model.play(run(held.script), "Done.")
    session = vamp.detach("work")
    held.wait_until_running()
    old = vamp.service
    ServiceFiles(vamp.home).record.write_text(json.dumps(old | {"release": [0, 0, 1, 0]}))
    del vamp.env["SCRIPTED_KEY"]
    vamp("service", "start")
    assert vamp.service["pids"]["supervisor"] != old["pids"]["supervisor"]
    held.release()
    assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    assert held.runs == 1
