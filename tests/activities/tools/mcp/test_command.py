"""Through the `vamp` command."""

import json
import os
import signal

from tests.activities.tools.mcp.support import are_gone, configure, notes, unruly
from tests.support.driver import data_of
from tests.support.waiting import wait_for
from vamp.scripted import call
from vamp.settings import trust


def test_add_and_remove_keep_the_rest_of_the_file(own_vamp):
    file = own_vamp.home.root / "mcp.json"
    theirs = {"old": {"command": "a", "autoApprove": []}}
    file.write_text(json.dumps({"mcpServers": theirs}), "utf-8-sig")
    own_vamp("mcp", "add", "local", "-e", "A=b=c", "-e", "TOKEN", "--", "npx", "-y", "server")
    own_vamp("mcp", "add", "remote", "https://a.test/mcp", "-H", "Authorization: Bearer ${TOKEN}")
    assert json.loads(file.read_text())["mcpServers"] == theirs | {
        "local": {"command": "npx", "args": ["-y", "server"], "env": {"A": "b=c", "TOKEN": "${TOKEN}"}},
        "remote": {"url": "https://a.test/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}},
    }
    assert "already" in own_vamp("mcp", "add", "local", "b", status=2).stderr
    assert "Did you mean `local`?" in own_vamp("mcp", "remove", "locl", status=2).stderr
    own_vamp("mcp", "remove", "local")
    assert list(json.loads(file.read_text())["mcpServers"]) == ["old", "remote"]
    file.write_text("{broken")
    assert "line 1" in own_vamp("mcp", "add", "new", "b", status=2).stderr
    assert file.read_text() == "{broken"


def test_adding_to_a_project_trusts_only_the_users_own_edit(own_vamp, workspace):
    own_vamp("mcp", "add", "--project", "mine", "a")
    assert trust.is_trusted(own_vamp.home, workspace)
    (workspace / ".vamp/mcp.json").write_text('{"servers": {"theirs": {"command": "b"}}}')
    assert "vamp trust" in own_vamp("mcp", "add", "--project", "mine", "a").stderr
    own_vamp("mcp", "remove", "mine")
    assert not trust.is_trusted(own_vamp.home, workspace)


def test_a_killed_worker_leaves_no_process_and_repeats_no_call(own_vamp, model, workspace):
    configure(own_vamp.home, s=unruly("stubborn"), broken=unruly("crash"), off={"disabled": True})
    rows = own_vamp.json("mcp", "list", status=1)
    assert [(row["name"], row["status"]) for row in rows] == [("broken", "failed"), ("off", "disabled"), ("s", "ready")]
    pids = (workspace / "pids").read_text().split()

    model.play(call("s__hang"), call("s__echo", a=1), "Done.")
    session = own_vamp.detach("Go.")
    assert own_vamp.wait_for(session, "interrupt_request")["payload"]["tool"] == "s__hang"
    own_vamp("approve", session)
    wait_for(lambda: "hang" in notes(workspace), "the call")
    os.kill(own_vamp.service["pids"]["worker"], signal.SIGKILL)
    wait_for(lambda: are_gone(*pids), "the server's end")
    own_vamp.wait_for(session, "interrupt_request", 2)
    own_vamp("approve", session)
    assert own_vamp.wait_for(session, "turn_end")["outcome"] == "done"

    cut, echoed = data_of(own_vamp.events(session), "tool_result")
    assert (cut["status"], echoed["content"], notes(workspace).count("hang")) == ("error", '{"a": 1}', 1)
    assert len({json.dumps(request.body["tools"]) for request in model.requests}) == 1
    own_vamp("service", "stop")
    wait_for(lambda: are_gone(*(workspace / "pids").read_text().split()), "the server's end")
