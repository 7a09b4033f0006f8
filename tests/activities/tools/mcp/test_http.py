import asyncio
import logging
import sys

import pytest

from tests.activities.tools.mcp.support import HERE, free_port, new_turn, notes, notices, until
from tests.support.calls import use
from vamp.activities.base.results import ToolError

HOSTED = sys.executable, "-I", HERE / "hosted.py"


def at(port, path="/mcp", **settings):
    return {"url": f"http://127.0.0.1:{port}{path}"} | settings


@pytest.mark.parametrize("flags", ["stream", "json", "modern"])
async def test_a_server_that_dies_mid_call_costs_one_error(session, workspace, serve, flags):
    process, port = serve(*HOSTED, flags)
    tools = await new_turn(session, s=at(port))
    assert len((await use(session, tools["s__repeat"], text="a", times=2 << 20)).content) == 2 << 20
    call = asyncio.create_task(use(session, tools["s__hang"]))
    await until(lambda: notes(workspace))
    process.kill()
    with pytest.raises(ToolError, match="Whether it took effect is unknown"):
        await call
    with pytest.raises(ToolError, match="not available: the connection failed"):
        await use(session, tools["s__repeat"], text="a")


async def test_a_restart_between_calls_goes_unnoticed(session, serve):
    process, port = serve(*HOSTED)
    repeat = (await new_turn(session, s=at(port)))["s__repeat"]
    process.kill()
    process.wait()
    serve(*HOSTED, port=port)
    assert (await use(session, repeat, text="a")).content == "a"


async def test_failures_to_connect_say_why_and_show_no_key(session, serve, caplog):
    caplog.set_level(logging.INFO)
    _, port = serve(*HOSTED, "keyed")
    session.env |= {"GOOD_KEY": "right-key\r\n", "BAD_KEY": "wrong-key"}
    good = {"Authorization": "Bearer ${GOOD_KEY}"}
    tools = await new_turn(
        session,
        down=at(free_port()),
        good=at(port, headers=good),
        lost=at(port, "/other", headers=good),
        nobody=at(port),
        wrong=at(port, "/mcp?key=${BAD_KEY}", headers={"authorization": "Bearer ${BAD_KEY}"}),
    )
    assert list(tools) == ["good__hang", "good__repeat"]
    down, lost, nobody, wrong = sorted(notices(session))
    assert "the connection failed" in down
    assert "HTTP 404" in lost
    assert "Run `vamp mcp login nobody`" in nobody
    assert "HTTP 401" in wrong
    assert "wrong-key" not in wrong + caplog.text
