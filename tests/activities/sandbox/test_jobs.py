import pytest

from tests.activities.sandbox.support import ANY, UNTIL_GO, configure, processes, unique_sleep, until
from tests.support.calls import new_call, use
from tests.support.hosts import next_worker
from vamp.activities.base.results import ToolError
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.activities.tools.builtin.job import TOOL as JOB


async def start(session, command):
    return (await use(session, EXECUTE, command=command, background=True)).content.split()[2].rstrip(".")


@ANY
async def test_a_job_outlives_the_timeout_and_the_worker(session, workspace, backend):
    configure(session, timeout=0.01)
    id = await start(session, f"echo one; {UNTIL_GO}; echo two; exit 3")
    await until(lambda: any(file.stat().st_size for file in session.site.data.glob("sandboxes/*/spool/*.out")))
    waited = await use(session, JOB, id=id, action="wait", timeout=0.1)
    assert (waited.content, waited.failed) == (f"Job {id} is still running.\none", False)
    await next_worker(session)
    assert (await use(session, JOB, id=id, action="output")).content.endswith("running.\n[No new output]")

    (workspace / "go").touch()
    for _retry in range(2):
        ended = await JOB.run(JOB.parse({"id": id, "action": "wait"}), (await new_call(session, "op")))
        assert (ended.content, ended.failed) == (f"Job {id} failed.\ntwo\n[Exit code 3.]", True)


@ANY
async def test_a_kill_ends_one_job_and_a_stop_ends_all(session, backend):
    one, other = unique_sleep(), unique_sleep()
    first, second = [await start(session, f"(set -m; {sleep} &); {sleep}") for sleep in (one, other)]
    await until(lambda: len(processes(one)) == len(processes(other)) == 2)
    killed = await use(session, JOB, id=first, action="kill")
    assert "Stopped" in killed.content and not killed.failed
    await until(lambda: not processes(one))
    assert processes(other)
    await session.host.sandboxes.stop(session.site)
    assert not processes(other)
    assert "Stopped" in (await use(session, JOB, id=second, action="wait")).content


@pytest.mark.parametrize("id", ["abcd1234", "../x", "", "\0", "é" * 300])
async def test_an_unknown_job_is_an_error(session, id):
    with pytest.raises(ToolError, match="No job has the id"):
        await use(session, JOB, id=id, action="output")
