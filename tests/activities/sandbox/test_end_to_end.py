import os
import re

import pytest

from tests.activities.sandbox.support import need_docker, processes, unique_sleep
from tests.support.driver import data_of, run, said
from tests.support.faults import held_command, kill
from tests.support.waiting import wait_for
from vamp.scripted import Reply, call


@pytest.mark.parametrize("sandbox", ["auto", "docker"])
def test_jobs_go_on_through_a_crash_and_end_with_a_stop(vamp, model, workspace, sandbox):
    if sandbox == "docker":
        need_docker()
        vamp.env |= {name: os.environ[name] for name in {"VAMP_SANDBOX_BASE"} & {*os.environ}}
    build, server = held_command(workspace), unique_sleep()

    def script(request):
        if request.step < 2:
            return run([build.script, server][request.step], background=True)
        job = re.search(r"Started job (\w+)", said(request))[1]
        return call("job", id=job, action="wait") if request.step == 2 else Reply("Built.")

    model.script = script
    session = vamp.detach("Build it", "--sandbox", sandbox)
    vamp.wait_for(session, "assistant_message", 3)
    build.wait_until_running()
    kill(vamp, "worker")
    build.release()

    assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    assert data_of(vamp.events(session), "tool_result")[-1]["content"].endswith("succeeded.\nheld finished")
    assert (build.runs, len(model.requests)) == (1, 4)
    wait_for(lambda: processes(server), "the server")
    vamp("stop", session)
    assert not processes(server)
