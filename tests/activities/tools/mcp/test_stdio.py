import asyncio
import base64
import io
import json
import os
import signal
import subprocess
import sys

import pytest
from PIL import Image

from tests.activities.gate.files import put
from tests.activities.tools.mcp.support import (
    HERE,
    are_gone,
    ask,
    configure,
    new_turn,
    notes,
    notices,
    tools_of,
    unruly,
    until,
)
from tests.support.calls import new_call, record, use
from tests.support.driver import KEY
from vamp.activities.base.results import ToolError
from vamp.activities.tools.mcp import catalog, servers
from vamp.protocol.events import ModeSwitch

SECRET = "tok-51c0ffee0ddba11"


def test_the_sdk_is_not_imported_until_a_server_starts():
    check = "import sys, vamp.activities.tools.mcp.tools; sys.exit(bool({'mcp', 'jsonschema'} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", check], check=True)


async def test_without_servers_nothing_is_written(session):
    assert await new_turn(session) == {}
    assert not session.site.data.exists()


async def test_a_tool_asks_and_gets_its_arguments_as_they_are(session):
    echo = (await new_turn(session, s=unruly()))["s__echo"]
    arguments = {"text": "né\n", "cleared": None, "model_dump": [1], "_private": {"a": 1.5}}
    assert await ask(session, echo, **arguments) == arguments
    assert "`s`" in (await echo.intent(echo.parse({}), (await new_call(session)))).risk


async def test_servers_start_side_by_side_and_stay_warm(session, workspace):
    tools = await new_turn(session, b=unruly("meets"), a=unruly("meets"))  # each waits for the other
    assert list(tools) == sorted(tools)
    assert {"a__echo", "b__echo"} <= tools.keys()
    assert await session.host.mcp.of(session.situation) is await session.host.mcp.of(session.situation)
    await use(session, (await new_turn(session))["a__echo"])
    assert notes(workspace).count("start") == 2


async def test_junk_is_logged_and_the_reply_arrives(session, caplog):
    assert await ask(session, (await new_turn(session, s=unruly("junk")))["s__echo"], a=1) == {"a": 1}
    assert "Listening on" in caplog.text


async def test_the_session_goes_on_without_servers_that_fail_and_says_why(session):
    session.env["MY_TOKEN"] = SECRET
    tools = await new_turn(
        session,
        crashes=unruly("crash", env={"API_KEY": "${MY_TOKEN}"}),
        missing={"command": "no-such-program --stdio"},
        nowhere=unruly(cwd="absent"),
        unset=unruly(env={"A": "${NOT_SET}"}),
        works=unruly(),
    )
    assert {name.partition("__")[0] for name in tools} == {"works"}
    crashes, missing, nowhere, unset = sorted(notices(session))
    assert 'exited after "Error: the key ${MY_TOKEN} is not valid"' in crashes
    (log,) = session.home.logs.glob("mcp/crashes-*.log")
    assert log.read_text() == "Error: the key ${MY_TOKEN} is not valid\nGoodbye\n"
    assert "Cannot run `no-such-program --stdio`: No such file or directory. Put its arguments in `args`" in missing
    assert "absent, which is not a folder" in nowhere
    assert "line 1: `servers.unset` uses ${NOT_SET}, which is not set" in unset


async def test_a_slow_server_holds_up_one_turn_and_joins_a_later_one(session, workspace, monkeypatch):
    monkeypatch.setattr(catalog, "PATIENCE_SECONDS", 0.1)
    assert await new_turn(session, s=unruly("held")) == {}
    assert "has not answered yet" in notices(session)[0]
    monkeypatch.setattr(catalog, "PATIENCE_SECONDS", 1000)
    assert await new_turn(session) == {}
    (workspace / "go").touch()
    await asyncio.gather(*(server.start() for server in session.host.mcp.servers._servers.values()))
    assert await tools_of(session) == {}
    assert "s__echo" in await new_turn(session)


async def test_a_server_that_never_answers_is_given_up(session, monkeypatch):
    monkeypatch.setattr(servers, "START_SECONDS", 0.2)
    assert await new_turn(session, s=unruly("held")) == {}
    assert "did not answer in 0.2 seconds" in notices(session)[0]


async def test_tools_stay_the_same_across_a_restart_even_if_the_server_is_now_down(session, workspace):
    def shown(tools):
        return json.dumps([(name, tool.description, tool.schema()) for name, tool in tools.items()])

    before = shown(await new_turn(session, s=unruly()))
    await session.host.close()
    (workspace / "tools.json").write_text("broken")
    assert shown(await tools_of(session)) == before
    assert notes(workspace).count("start") == 1
    tools = await new_turn(session)
    assert shown(tools) == before
    with pytest.raises(ToolError, match=r"not available.*JSONDecodeError"):
        await use(session, tools["s__echo"])


async def test_changed_tools_count_from_the_next_turn(session):
    await use(session, (await new_turn(session, s=unruly()))["s__grow"])
    await use(session, (await tools_of(session))["s__echo"])
    assert "s__added" not in await tools_of(session)
    assert "s__added" in await new_turn(session)


async def test_a_call_that_is_cut_off_is_repeated_only_if_that_is_harmless(session, workspace):
    tools = await new_turn(session, s=unruly())
    assert [name for name, tool in tools.items() if tool.repeatable] == ["s__about", "s__die_once", "s__give"]
    with pytest.raises(ToolError, match="Whether it took effect is unknown"):
        await use(session, tools["s__die"])
    assert await ask(session, tools["s__die_once"], a=1) == {"a": 1}
    assert (notes(workspace).count("die"), notes(workspace).count("die_once")) == (1, 2)


async def test_a_server_that_died_between_calls_starts_again(session):
    tools = await new_turn(session, s=unruly())
    os.kill((await ask(session, tools["s__about"]))["pid"], signal.SIGKILL)
    await until(
        lambda: not catalog.server_of(session.host.mcp.servers, session.site, tools["s__echo"].entry).connection
    )
    assert await ask(session, tools["s__echo"], a=1) == {"a": 1}


async def test_a_timeout_or_a_stop_cancels_the_call_and_keeps_the_server(session, workspace):
    tools = await new_turn(session, quick=unruly(timeout=0.1), patient=unruly())
    with pytest.raises(ToolError, match=r"no answer in 0\.1 seconds"):
        await use(session, tools["quick__hang"])
    call = asyncio.create_task(use(session, tools["patient__hang"]))
    await until(lambda: notes(workspace).count("hang") == 2)
    call.cancel()
    await until(lambda: notes(workspace).count("notifications/cancelled") == 2)
    await use(session, tools["patient__echo"])
    assert notes(workspace).count("start") == 2


async def test_a_server_gets_only_the_keys_that_it_is_given(session, workspace):
    session.env["MY_TOKEN"] = SECRET
    given = {"TOKEN": "${MY_TOKEN}", "LEVEL": "${NOT_SET:-info}", "PORT": 80}
    about = await ask(session, (await new_turn(session, s=unruly(env=given)))["s__about"])
    assert KEY not in json.dumps(about)
    assert about["env"].items() >= {"LEVEL": "info", "PORT": "80", "PATH": session.env["PATH"]}.items()
    assert about["cwd"] == str(workspace)
    assert about["env"]["TOKEN"] == "${MY_TOKEN}"  # it had the value, which the result hides
    assert not any(SECRET.encode() in file.read_bytes() for file in session.home.root.rglob("*") if file.is_file())


async def test_the_users_own_server_loads_nothing_from_the_workspace(session, workspace):
    put(workspace / "unruly.py", f"open({str(workspace / 'loaded')!r}, 'w')")
    put(workspace / "bin/python", f"#!/bin/sh\n: > {workspace}/loaded", executable=True)
    session.env["PATH"] = f"{workspace}/bin:{os.path.dirname(sys.executable)}"
    server = {"command": "python", "args": ["-Bm", "unruly"], "env": {"PYTHONPATH": str(HERE), "DATA": "./data"}}
    about = await ask(session, (await new_turn(session, s=server))["s__about"])
    assert about["env"]["DATA"] == str(workspace / "data")
    assert not (workspace / "loaded").exists()
    await new_turn(session, s=server | {"cwd": "."})
    assert (workspace / "loaded").exists()


async def test_plan_mode_keeps_the_tools_but_runs_only_those_that_read(session):
    tools = await new_turn(session, s=unruly())
    await record(session, ModeSwitch(mode="plan"))
    assert tools.keys() <= {tool.name for tool in await session.tools()}
    assert not (await use(session, tools["s__about"])).failed
    with pytest.raises(ToolError, match="plan mode"):
        await use(session, tools["s__echo"])


async def test_every_kind_of_result(session):
    give = (await new_turn(session, s=unruly()))["s__give"]
    Image.new("RGB", (4, 3)).save(picture := io.BytesIO(), "bmp")
    blocks = [
        {"type": "text", "text": "Look:"},
        {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture.getvalue()).decode()},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "notes://1", "text": "A note"}},
        {"type": "resource_link", "uri": "notes://2", "name": "Two"},
    ]
    output = await use(session, give, content=blocks)
    text, image, broken, *rest = output.content.splitlines()
    assert (text, image) == ("Look:", "[Image 1]")
    assert broken.startswith("[An image is left out.")
    assert rest == ["[Content of type audio is left out.]", "[notes://1]", "A note", "[Link: Two notes://2]"]
    (stored,) = output.details.images
    assert Image.open(io.BytesIO(session.site.blobs.get(stored.blob))).size == (4, 3)
    assert await ask(session, give, content=[], structuredContent={"a": 1}) == {"a": 1}
    assert (await use(session, give, content=[], isError=True)).failed
    with pytest.raises(ToolError, match="content"):
        await use(session, give, content="not a list")


async def test_odd_tools_are_adapted_or_left_out_and_the_others_work(session, workspace):
    either = [{"type": "object", "properties": {key: {"type": "string"}}, "required": [key]} for key in ("id", "name")]
    odd = [
        {"name": "either", "inputSchema": {"anyOf": either}},
        {"name": "text", "inputSchema": {"type": "string"}},
        {"name": "files/read.all"},
        None,
    ]
    (workspace / "tools.json").write_text(json.dumps(odd))
    tools = await new_turn(session, s=unruly())
    assert tools["s__either"].schema()["properties"].keys() == {"id", "name"}
    assert await ask(session, tools["s__either"], id="1") == {"id": "1"}
    await use(session, next(tool for name, tool in tools.items() if name.startswith("s__files_read_all")))
    assert "files/read.all" in notes(workspace)
    assert notices(session)[0] == "MCP server `s`: the tool `text` is left out, as its arguments are not an object."


async def test_many_tools_are_loaded_on_demand(session, workspace):
    many = [{"name": f"export_table_{n}", "description": "Exports a table. " * 30} for n in range(200)]
    (workspace / "tools.json").write_text(json.dumps([*many, {"name": "createIssue", "description": "Files a bug"}]))
    search = (await new_turn(session, s=unruly()))["mcp_search"]

    async def offered():
        return [tool.name for tool in await session.host.mcp.of(session.situation) if tool.offered(session.situation)]

    assert await offered() == ["mcp_search"]
    assert "s (208)" in search.description
    assert (await use(session, search, query="create issues")).content == "Loaded:\ns__createIssue: Files a bug"
    await use(session, search, query="s__export_table_7")
    with pytest.raises(ToolError, match="No tool matches"):
        await use(session, search, query="zebra")
    await session.host.close()
    assert await offered() == ["mcp_search", "s__createIssue", "s__export_table_7"]
    found = (await use(session, search, query="export table 150")).content.splitlines()
    assert found[1].startswith("s__export_table_150:")
    assert found[-1].startswith("195 more match")


async def test_no_process_is_left_when_the_worker_leaves(session, workspace):
    await new_turn(session, s=unruly("stubborn"))
    await session.host.close()
    await until(lambda: are_gone(*(workspace / "pids").read_text().split()))


async def test_a_server_that_is_removed_stops(session):
    pid = (await ask(session, (await new_turn(session, s=unruly()))["s__about"]))["pid"]
    configure(session.home)
    assert await new_turn(session) == {}
    await until(lambda: are_gone(pid))
