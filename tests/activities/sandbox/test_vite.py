import asyncio
import re
import shutil
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.activities.gate.files import put
from tests.activities.sandbox.servers import free_port
from tests.activities.sandbox.support import OS
from tests.support.calls import new_call, use
from tests.support.npm import npm_install
from vamp.activities.steps.calls import verdict_on
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.activities.tools.builtin.job import TOOL as JOB


@OS
@pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces")
async def test_the_model_and_the_user_both_reach_vite_unasked(session, workspace, backend):
    shutil.copytree(npm_install("vite@8") / "node_modules", workspace / "node_modules", symlinks=True)
    put(workspace / "package.json", {"scripts": {"dev": f"vite --port {(port := free_port())}"}})
    put(workspace / "index.html", "<h1>Shop</h1>")
    serve = {"command": "npm run dev", "background": True}
    look = {"command": f"until curl -sf localhost:{port}; do sleep .05; done"}
    for args in (serve, look):
        intent = await EXECUTE.intent(EXECUTE.parse(args), await new_call(session))
        assert (await verdict_on(session, EXECUTE, intent)).decision == "allow"

    job = re.search(r"job (\w+)", (await use(session, EXECUTE, **serve)).content)[1]
    assert "/@vite/client" in (await use(session, EXECUTE, **look)).content
    url = re.search(r"to the user at (\S+)\.", (await use(session, JOB, id=job, action="output")).content)[1]
    with await asyncio.to_thread(build_opener(ProxyHandler({})).open, url) as page:
        assert b"<h1>Shop</h1>" in page.read()
