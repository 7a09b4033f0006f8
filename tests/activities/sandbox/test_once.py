"""A command happens once, whatever becomes of the worker."""

import asyncio
import json
import random
import shutil
import sys

import pytest

from tests.activities.sandbox import support
from tests.activities.sandbox.support import (
    ANY,
    UNTIL_GO,
    begin,
    output,
    processes,
    run,
    unique_sleep,
    until,
)
from tests.support.hosts import next_worker
from vamp.activities.sandbox import backend as backend_module
from vamp.activities.sandbox import commands
from vamp.activities.sandbox.commands import Command

pytestmark = [ANY, pytest.mark.usefixtures("backend")]

WORKER = """
import asyncio, json, sys
from pathlib import Path
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.sandbox.commands import Command
from tests.support.hosts import new_host
from vamp.activities.steps.session import Session
from vamp.protocol.options import Options
from vamp.protocol.state import State
from vamp.settings.home import Home

async def main(home, id, options, env):
    home = Home(Path(home))
    session = Session(new_host(home), SessionLog(home, id), State(options=Options(**options)), env)
    for number in range(1000):
        result = await session.sandbox.run(session.operation(str(number)), Command(f"echo {number} | tee -a runs"))
        print(result.output.strip(), flush=True)

asyncio.run(main(*json.loads(sys.argv[1])))
"""


async def test_a_worker_may_be_killed_at_any_moment(session, workspace):
    given = json.dumps([str(session.home.root), session.id, session.options.model_dump(), session.env])
    chance, reached = random.Random(1), 0
    for _ in range(3):
        worker = await asyncio.create_subprocess_exec(sys.executable, "-c", WORKER, given, stdout=-1)
        reached += 10
        while int(await worker.stdout.readline()) < reached:
            pass
        await asyncio.sleep(chance.random() / 200)
        worker.kill()
        await worker.communicate()
    done = len((workspace / "runs").read_text().split()) + 2
    for number in range(done):
        assert await output(session, f"echo {number} | tee -a runs", operation=str(number)) == str(number)
    assert (workspace / "runs").read_text().split() == [str(number) for number in range(done)]


async def test_all_who_enter_get_the_one_result(session, workspace):
    script = f"echo ran >>runs; echo before; {UNTIL_GO}; echo after; exit 4"
    other = support.other_worker(session)
    first, second = await asyncio.gather(begin(session, script, "op"), begin(other, script, "op"))
    first.cancel()
    second.cancel()
    await other.host.close()
    await next_worker(session)
    session.env["TZ"] = "UTC"  # which calls for another sandbox
    again = [await begin(session, script, "op") for _ in range(2)]
    (workspace / "go").touch()
    for result in (*await asyncio.gather(*again), await run(session, script, "op")):
        assert (result.output, result.exit_code) == ("before\nafter\n", 4)
    assert (workspace / "runs").read_text() == "ran\n"


async def test_with_no_worker_a_timeout_holds_and_the_next_can_stop(session):
    short, long = unique_sleep(), unique_sleep()
    for task in [await begin(session, f"echo; {long}", "long"), await begin(session, f"echo; {short}", "s", timeout=1)]:
        task.cancel()
    await next_worker(session)
    await until(lambda: list(session.site.data.glob("sandboxes/*/spool/*.end")))
    assert not processes(short) and processes(long)
    assert (await run(session, "", "s")).ending == "timeout"
    await session.host.sandboxes.stop(session.site)
    assert not processes(long)
    assert (await run(session, "", "long")).ending == "stopped"


async def test_a_sandbox_that_dies_leaves_the_outcome_unknown(session, workspace):
    script = f"echo ran >>runs; echo before; {unique_sleep()}"
    task = await begin(session, script, "op")
    (box,) = session.host.sandboxes.boxes.of(session.site)
    await box.backend.kill(box.folder)
    assert ((await task).ending, (await task).output) == ("unknown", "before\n")
    assert await output(session, "echo remade") == "remade"
    assert (await run(session, script, "op")).ending == "unknown"
    assert (workspace / "runs").read_text() == "ran\n"


async def test_a_script_whose_sandbox_is_killed_takes_no_further_step(session, workspace):
    sleep = unique_sleep()
    task = await begin(session, f"for n in {{1..20}}; do ({sleep}; echo $n >>went-on) & done; echo begun; wait")
    (box,) = session.host.sandboxes.boxes.of(session.site)
    await box.backend.kill(box.folder)
    assert (await task).ending == "unknown"
    assert not (workspace / "went-on").exists()


async def test_one_that_never_started_runs_unless_the_machine_went_down(session, workspace, monkeypatch):
    for name in ("moved", "rebooted"):
        await session.sandbox.start(session.operation(name), Command(f"touch {name}"))
    session.env["TZ"] = "UTC"
    await output(session, "touch moved", operation="moved")
    monkeypatch.setattr(commands, "boot_id", lambda: "another")
    assert (await run(session, "touch rebooted", "rebooted")).ending == "unknown"
    assert [path.name for path in workspace.iterdir()] == ["moved"]


async def test_a_stop_before_the_start_prevents_it(session, workspace):
    running = await session.sandbox.start(session.operation("op"), Command("touch ran"))
    await session.host.sandboxes.stop(session.site)
    assert await running.wait() == ("stopped", None)
    assert (await run(session, "touch ran", "op")).ending == "stopped"
    assert not (workspace / "ran").exists()


async def test_a_sandbox_goes_when_idle_or_homeless_but_not_while_busy(session, workspace, monkeypatch):
    monkeypatch.setattr(backend_module, "IDLE_SECONDS", 1)
    left, busy = unique_sleep(), unique_sleep()
    (await begin(session, f"echo; {busy}")).cancel()
    session.env["TZ"] = "UTC"
    await output(session, f"{left} >/dev/null 2>&1 &")
    await until(lambda: processes(left))
    await until(lambda: not processes(left))
    assert processes(busy)
    shutil.rmtree(session.home.root)
    await until(lambda: not processes(busy))
