"""The protocol's own reference servers."""

import psutil
import pytest

from tests.activities.tools.mcp.support import HERE, are_gone, new_turn, notices, until
from tests.support.calls import use

OVER_HTTP = {"streamableHttp": ("http", "/mcp"), "sse": ("sse", "/sse")}


@pytest.mark.parametrize("transport", ["stdio", *OVER_HTTP])
async def test_everything(session, npm_folder, serve, transport):
    program = npm_folder / "node_modules/.bin/mcp-server-everything"
    server = {"command": str(program)}
    if transport in OVER_HTTP:
        _, port = serve("node", "-r", HERE / "loopback.cjs", program, transport)
        type, path = OVER_HTTP[transport]
        server = {"type": type, "url": f"http://127.0.0.1:{port}{path}"}
    tools = await new_turn(session, all=server)
    assert notices(session) == []
    assert (await use(session, tools["all__echo"], message="né")).content == "Echo: né"
    assert "[Link: " in (await use(session, tools["all__get-resource-links"], count=1)).content
    assert (await use(session, tools["all__get-sum"], a="one")).failed
    [image] = (await use(session, tools["all__get-tiny-image"])).details.images
    assert image.media_type == "image/png"
    weather = (await use(session, tools["all__get-structured-content"], location="Chicago")).content
    assert weather.count("humidity") == 1


async def test_filesystem_through_npx_leaves_nothing_behind(session, workspace, npm_folder):
    before = set(psutil.Process().children(recursive=True))
    args = ["--offline", "--no", f"--prefix={npm_folder}", "mcp-server-filesystem", "."]
    tools = await new_turn(session, fs={"command": "npx", "args": args})
    await use(session, tools["fs__write_file"], path=f"{workspace}/a.txt", content="hello")
    assert (await use(session, tools["fs__read_text_file"], path=f"{workspace}/a.txt")).content == "hello"
    assert (tools["fs__read_text_file"].effect, tools["fs__write_file"].effect) == ("read", "write")
    started = [process.pid for process in set(psutil.Process().children(recursive=True)) - before]
    assert len(started) >= 3
    await session.host.close()
    await until(lambda: are_gone(*started))
