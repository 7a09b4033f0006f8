"""The client scenarios of the protocol's conformance suite. The suite serves, and judges what vamp sent."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.activities.tools.mcp.support import new_turn, notices
from tests.support.calls import use
from tests.support.waiting import wait_for
from vamp.activities.base.results import ToolError
from vamp.settings.mcp import login as mcp_login
from vamp.settings.mcp.client import describe
from vamp.settings.mcp.config import load_servers

# Left out: elicitation, and the grants for services that act for no person. vamp offers neither.
SCENARIOS = [
    "initialize",
    "tools_call",
    "sse-retry",
    "auth/metadata-default",
    "auth/metadata-var1",
    "auth/metadata-var2",
    "auth/metadata-var3",
    "auth/basic-cimd",
    "auth/scope-from-www-authenticate",
    "auth/scope-from-scopes-supported",
    "auth/scope-omitted-when-undefined",
    "auth/scope-step-up",
    "auth/scope-retry-limit",
    "auth/token-endpoint-auth-basic",
    "auth/token-endpoint-auth-post",
    "auth/token-endpoint-auth-none",
    "auth/pre-registration",
    "auth/resource-mismatch",
    "auth/2025-03-26-oauth-metadata-backcompat",
    "auth/2025-03-26-oauth-endpoint-fallback",
    "auth/offline-access-scope",
    "auth/offline-access-not-supported",
]
# The one scenario that vamp fails. Its metadata names another issuer, which RFC 8414 forbids a client to accept.
BAD_ISSUER = "auth/2025-03-26-oauth-metadata-backcompat"
REFUSED = {
    BAD_ISSUER: "different issuer",
    "auth/resource-mismatch": "different resource",
    "auth/scope-retry-limit": "did not grant the scopes",
}
# The suite runs this as its client. It hands the scenario to the test, and waits.
CLIENT = 'echo "$1 $MCP_CONFORMANCE_CONTEXT" > new; mv new scenario; until [ -e finished ]; do sleep 0.02; done'


@contextmanager
def running(conformance, scenario, folder):
    (folder / "client.sh").write_text(CLIENT)
    flags = ["--command", "sh client.sh", "--scenario", scenario, "--timeout", "240000", "-o", "out"]
    with subprocess.Popen([*conformance, "client", *flags], cwd=folder) as suite:
        try:
            wait_for(lambda: (folder / "scenario").exists() or suite.poll() is not None, "the suite")
            url, _, context = (folder / "scenario").read_text().strip().partition(" ")
            yield url, json.loads(context or "{}")
        finally:
            (folder / "finished").touch()


async def browse(url):
    async with httpx.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        with suppress(httpx.TransportError):
            await browser.get(url)


async def act_as_a_user(session, url, context):
    """Calls the server's tools, and does what vamp's messages say. Gives the results and the messages."""
    server, results, said = {"url": url}, [], []
    for _ in range(3):
        try:
            for tool in (await new_turn(session, s=server)).values():
                arguments = dict.fromkeys(tool.schema()["required"], 2)
                results.append((await use(session, tool, **arguments)).content)
            session.log.feed._noticed.clear()
            problem = "".join(notices(session))
        except ToolError as error:
            problem = str(error)
        said.append(problem)
        if "vamp mcp login s" not in problem:
            break
        try:
            await mcp_login.login(session.home, load_servers(session.home, session.site.project)[0]["s"].config, browse)
        except Exception as error:
            said.append(describe(error, "s"))
            if not (issuer := re.search(r"Register one at (\S+)", said[-1])):
                break
            server["oauth"] = {"issuer": issuer[1]} | {key: context[key] for key in ("client_id", "client_secret")}
    return results, said


@pytest.mark.parametrize("scenario", SCENARIOS)
async def test_scenario(session, conformance, tmp_path, scenario):
    with running(conformance, scenario, tmp_path) as (url, context):
        results, said = await act_as_a_user(session, url, context)
        await session.host.close()
    (report,) = tmp_path.rglob("checks.json")
    checks = [(check["status"], check["id"]) for check in json.loads(report.read_text()) if check["status"] != "INFO"]
    if scenario in REFUSED:
        assert REFUSED[scenario] in said[-1]
    else:
        assert said[-1] == ""
        assert results or scenario == "initialize"
    assert checks
    assert [check for check in checks if check[0] == "FAILURE"] == [] or scenario == BAD_ISSUER


async def test_the_login_command_serves_the_worker_and_logout_ends_it(session, own_vamp, conformance, tmp_path):
    own_vamp.env["BROWSER"] = f"{sys.executable} -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' %s"
    with running(conformance, "auth/metadata-default", tmp_path) as (url, _):
        own_vamp("mcp", "add", "s", url)
        assert own_vamp("mcp", "login", "s").stdout == "Logged in to `s`.\n"
        assert {file.stat().st_mode & 0o777 for file in (session.home.root / "mcp").iterdir()} == {0o600}
        (tool,) = (await new_turn(session)).values()
        assert (await use(session, tool)).content == "test"
        own_vamp("mcp", "logout", "s")
        with pytest.raises(ToolError, match="vamp mcp login s"):
            await use(session, tool)
        await session.host.close()
