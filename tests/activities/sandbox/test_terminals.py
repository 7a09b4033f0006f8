import sys
import tracemalloc
from dataclasses import replace

import pytest

from tests.activities.gate.files import put
from tests.activities.sandbox.servers import web_server
from tests.activities.sandbox.support import ANY, OS, processes, unique_sleep, until
from tests.support.calls import new_call, record, use
from tests.support.hosts import next_worker
from vamp.activities.base.hosts import Grant
from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.terminal import as_shown
from vamp.activities.steps.calls import verdict_on
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.activities.tools.builtin.job import SHELL
from vamp.activities.tools.builtin.job import TOOL as JOB
from vamp.protocol.events import ModeSwitch


async def start(session, command, **args):
    started = await use(session, EXECUTE, command=command, tty=True, **args)
    return started.content.split()[1], started.content


async def read_until(session, id, seen, wanted):
    while wanted not in seen:
        assert "is still running" in seen.rpartition("Job ")[2], seen
        seen += (await use(session, JOB, id=id, action="wait", timeout=0.05)).content
    return seen


@ANY
async def test_a_prompt_outlives_the_worker_and_a_retry_types_once(session, backend):
    id, seen = await start(session, "[ -t 0 ] && read -p 'Name? ' a && read -p 'Age? ' b; echo \"<$a $b>\"; exit 4")
    await read_until(session, id, seen, "Name?")
    await next_worker(session)
    typing = JOB.parse({"id": id, "action": "input", "text": "it's $x", "timeout": 0.1})
    for _retry in range(2):
        await JOB.run(typing, await new_call(session, "typing"))
    seen = (await use(session, JOB, id=id, action="input", text="7")).content
    seen += (await use(session, JOB, id=id, action="wait")).content
    assert "<it's $x 7>" in seen and "Exit code 4" in seen
    assert (await use(session, JOB, action="list")).content.startswith(f"{id} failed: [ -t 0 ]")
    with pytest.raises(ToolError, match="has ended"):
        await use(session, JOB, id=id, action="input", text="more")


@OS
async def test_a_debugger_answers_and_a_kill_ends_it(session, workspace, backend):
    put(workspace / "bug.py", "total = 6 * 7\nbreakpoint()\nprint('after')\n")
    id, seen = await start(session, f"{(sleep := unique_sleep())} & /usr/bin/python3 bug.py")
    await read_until(session, id, seen, "(Pdb)")
    await read_until(session, id, (await use(session, JOB, id=id, action="input", text="p total + 100")).content, "142")
    await use(session, JOB, id=id, action="kill")
    await until(lambda: not processes(sleep))


@OS
async def test_typing_is_no_way_round_the_gate(session, backend):
    async def decision(id, text):
        intent = await JOB.intent(JOB.parse({"id": id, "action": "input", "text": text}), await new_call(session))
        return (await verdict_on(session, JOB, intent)).decision

    put(session.home.root / "permissions.json", {"rules": {"execute_command(make deploy*)": "deny"}})
    (shell, _), (reader, _) = await start(session, "bash --norc"), await start(session, "echo ready; cat")
    outside, _ = await start(session, "echo ready; cat", unsandboxed=True)
    assert [await decision(id, "make deploy") for id in (shell, reader, outside)] == ["deny", "allow", "ask"]
    await record(session, ModeSwitch(mode="plan"))
    assert await decision(reader, "hello") == "deny"


@OS
@pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces")
async def test_a_terminal_has_the_network_that_it_was_started_with(session, backend):
    async def granted(tool, server, **args):
        call = replace(await new_call(session), grant=Grant(hosts=(f"localhost:{server.port}",)))
        return (await tool.run(tool.parse(args), call)).content

    with web_server() as first, web_server() as second:
        id = (await granted(EXECUTE, first, command="bash --norc", tty=True)).split()[1]
        line = f"curl -s localhost:{first.port} localhost:{second.port}; echo $((6 * 7))done"
        seen = await granted(JOB, second, id=id, action="input", text=line)
        assert "only the network that it was started with" in seen
        await read_until(session, id, seen, "42done")
        assert first.seen and not second.seen
    await use(session, JOB, id=id, action="kill")


async def test_a_job_with_no_terminal_says_how_to_get_one(session):
    id = (await use(session, EXECUTE, command=unique_sleep(), background=True)).content.split()[2].rstrip(".")
    with pytest.raises(ToolError, match="tty=true"):
        await use(session, JOB, id=id, action="input", text="y")
    await session.host.sandboxes.stop(session.site)


def test_redrawn_output_is_shown_as_it_was_left():
    drawn = "\x1b[32mPick\x1b[0m\r\n> a\r\n  b\x1b[1A\r\x1b[K  a\r\n\x1b[K> b\r\n10%\r100%\x1b]0;title\x07\r\n"
    assert as_shown(drawn) == "Pick\n  a\n> b\n100%"
    assert as_shown("") == ""
    assert as_shown("abcd\b\b\x1b[K\r\nabcd\b\b\x1b[1K\r\nabcd\x1b[2Kx") == "ab\n   d\n    x"


def test_erasing_costs_what_a_line_holds():
    as_shown("")  # loads the library
    tracemalloc.start()
    try:
        assert as_shown("a line of a coloured report\x1b[K\r\n" * 200).count("report") == 200
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


def test_a_shell_is_known_whatever_follows_it():
    shells = (
        "sh",
        "bash -i 2>&1",
        "bash 2>&1",
        "/bin/zsh; ls",
        "bash --rcfile rc",
        "(cd a && bash)",
        "bash\nls",
    )
    assert [each for each in shells if not SHELL.search(each)] == []
    assert [each for each in ("bash setup.sh", "./setup.sh -v", "python", "git push -i") if SHELL.search(each)] == []
