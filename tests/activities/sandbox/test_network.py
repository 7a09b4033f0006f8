"""The gateway, with real sandboxes. Every server here is the test's own, and names are known only to its own proxy."""

import asyncio
import json
import os
import re
import socket
import sys
from base64 import b64encode
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.activities.gate.files import put
from tests.activities.sandbox.servers import free_port, web_server
from tests.activities.sandbox.support import CONFINED, OS, UNTIL_GO, begin, configure, output, processes, run, until
from tests.support.calls import use
from vamp.activities.base.hosts import Grant
from vamp.activities.sandbox.network import link
from vamp.activities.sandbox.network.authority import Authority
from vamp.activities.sandbox.network.remembering import gateway_folder
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.activities.tools.builtin.job import TOOL as JOB

pytestmark = [
    pytest.mark.usefixtures("backend"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces"),
]


async def told(session, command, **more):
    return (await use(session, EXECUTE, command=command, **more)).content


async def fetch(port):
    return await asyncio.to_thread(lambda: build_opener(ProxyHandler({})).open(f"http://localhost:{port}/a").read())


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def allow(session, **rules):
    put(session.home.root / "permissions.json", {"rules": {f"host({host})": key for key, host in rules.items()}})


@CONFINED
async def test_a_commands_server_opens_on_the_users_loopback_until_it_ends(session, workspace):
    (workspace / "a").write_text("page")
    free = free_port()
    with web_server() as users:
        servers = f"python3 -m http.server {free} & python3 -m http.server -b 127.0.0.1 {users.port} & wait"
        job = re.search(r"job (\w+)", await told(session, servers, background=True))[1]
        both = f"curl -sf --fail-early localhost:{{{free},{users.port}}}/a"
        result = await told(session, f"until {both} >got; do sleep .05; done")
        assert f"Port {free} is open to commands, and to the user at http://localhost:{free}." in result
        moved = int(re.search(rf"localhost:(\d+), because {users.port} is not free", result)[1])
        assert [await fetch(port) for port in (free, moved, users.port)] == [b"page", b"page", b"ok\n"]
    with pytest.raises(ConnectionRefusedError):  # though the server listens on every address
        socket.create_connection(("127.0.0.2", free))
    assert f"localhost:{free}" in (await use(session, JOB, id=job, action="output")).content
    await use(session, JOB, id=job, action="kill")
    assert not is_open(free)
    await session.host.sandboxes.stop(session.site)
    await until(lambda: not processes(str(gateway_folder(session.site))))


@CONFINED
async def test_a_port_of_the_users_is_named_when_refused_and_opens_only_as_granted(session):
    with web_server() as server, web_server() as other:
        host, get = f"localhost:{server.port}", f"curl -sS 127.0.0.1:{server.port} 2>&1 | tail"
        assert f'hosts=["{host}"]' in await told(session, get)
        assert "ok" not in await output(session, get, grant=Grant("public", ("*",)))
        assert await output(session, get, grant=Grant(hosts=(host,))) == "ok"
        assert not (await run(session, f"curl -s localhost:{other.port}", grant=Grant(hosts=(host,)))).succeeded
        assert f'hosts=["{host}"]' in await told(session, f"curl --noproxy '' -s http://{host}")
        assert len(server.seen) == 1 and not other.seen
        assert await told(session, f"curl -s localhost:{free_port()}; true") == "[No output]"
        configure(session, hosts=[host])
        assert await told(session, get) == f"ok\n[Reached {host}.]"
        allow(session, deny=host)
        assert f"rules deny {host}" in await told(session, get)


@OS
async def test_vamps_own_ports_stay_shut_whatever_is_granted(session):
    configure(session, network_enabled=True)
    with web_server() as users:
        assert await output(session, f"curl -s localhost:{users.port}") == "ok"
    with web_server() as own, web_server("127.0.0.2") as wide:
        put(session.home.run / "service.json", {"pids": {"worker": os.getpid(), "temporal": None}})
        for url in (f"localhost:{own.port}", f"--noproxy '' localhost:{own.port}", f"127.0.0.2:{wide.port}"):
            assert "is vamp's own" in await told(session, f"curl -s {url}")
        assert not own.seen and not wide.seen


@pytest.fixture
def upstream(session, backend, tmp_path):
    """The user's proxy, with an https server behind it for any name. The name itself is never looked up."""
    authority = Authority(tmp_path)
    trusted = put(tmp_path / "workspace/trusted.pem", authority.certificate.decode())
    with web_server(tls=authority.posing_as("files.invalid")) as origin, web_server(behind=origin.port) as proxy:
        session.env |= {"https_proxy": f"http://me:hunter2@127.0.0.1:{proxy.port}", "SSL_CERT_FILE": str(trusted)}
        session.env |= {"http_proxy": session.env["https_proxy"], "no_proxy": "", "NO_PROXY": ""}
        proxy.origin = origin
        yield proxy


@CONFINED
async def test_public_hosts_need_a_grant_and_go_through_the_users_proxy(session, upstream):
    get = "curl -s --cacert trusted.pem https://files.invalid/bytes/3000000 http://b.invalid/bytes/2000000 | wc -c"
    assert 'hosts=["files.invalid", "b.invalid"]' in await told(session, get)
    assert not upstream.seen
    assert await output(session, get, grant=Grant("public")) == "5000000"
    assert [each[:2] for each in upstream.seen] == [
        ("CONNECT", "files.invalid:443"),
        ("GET", "http://b.invalid/bytes/2000000"),
    ]
    assert {each[2]["Proxy-Authorization"] for each in upstream.seen} == {f"Basic {b64encode(b'me:hunter2').decode()}"}
    assert await output(session, "cat /proc/*/environ /run/vamp/*.env 2>&- | grep -ac 'hunte[r]2'; true") == "0"
    allow(session, allow="*.invalid", deny="b.invalid")
    assert (await told(session, get)).endswith("[Reached files.invalid.]\n[The user's rules deny b.invalid.]")


@OS
async def test_a_grant_is_one_commands_and_ends_with_it(session, upstream, workspace):
    get = "curl -s -o /dev/null -w %{http_code} http://a.invalid/"
    left = f"(until [ -e later ]; do sleep .02; done; {get} >a; mv a left) >/dev/null 2>&1 &"
    granted = await begin(session, f"{get}; echo; {UNTIL_GO}; {left}", grant=Grant("public"))
    assert await output(session, get) == "403"
    (workspace / "go").touch()
    assert (await granted).output == "200\n"
    (workspace / "later").touch()
    await until((workspace / "left").exists)
    assert (workspace / "left").read_text() == "403"


@OS
async def test_a_registrys_password_is_added_to_downloads_alone(session, upstream):
    with web_server() as plain:
        session.env["PIP_INDEX_URL"] = f"http://me:p%40ss@localhost:{plain.port}/team/simple"
        session.env["NPM_TOKEN"] = "the-token"
        put(Path(session.env["HOME"], ".npmrc"), "//files.invalid/npm/:_authToken=${NPM_TOKEN}\n")
        urls = "https://files.invalid/{npm/a,npm/b,api/user,npm/%2e%2e/api}"
        script = (
            f"curl -fs {urls} localhost:{plain.port}/team/files/a && curl -fsX PUT -d up https://files.invalid/npm/a"
        )
        assert await output(session, script, grant=Grant("public")) == "ok\n" * 5 + "up"
        logins = [each[2]["Authorization"] for each in (*upstream.origin.seen, *plain.seen)]
        assert logins == [*["Bearer the-token"] * 2, None, None, None, f"Basic {b64encode(b'me:p@ss').decode()}"]
        assert f'hosts=["localhost:{plain.port}"]' in await told(session, f"curl localhost:{plain.port}")


@OS
async def test_what_is_no_request_gets_an_answer_that_says_so(session):
    script = "exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf %s >&3; tail -1 <&3"
    for request in ("junk\r\n\r\n", "GET /a HTTP/1.0\r\n\r\n", "CONNECT a.invalid:99999 HTTP/1.0\r\n\r\n"):
        assert "cannot read the request" in await output(session, script % json.dumps(request))
    assert (gateway_folder(session.site) / "log").read_text() == ""


@OS
async def test_a_program_that_knows_no_proxy_reaches_a_host_that_is_named_with_its_port(session, upstream):
    get = "curl -sSk --noproxy '*' https://files.invalid:5432/ 2>&1 | tail"
    assert 'hosts=["HOST:PORT"]' in await told(session, get)
    assert await output(session, get, grant=Grant(hosts=("files.invalid:5432",))) == "ok"
    assert "Could not resolve" in await output(session, get, grant=Grant("public"))
    for process in processes(str(gateway_folder(session.site))):  # the next one takes over its routes
        process.kill()
    assert await output(session, get, network=True) == "ok"
    assert 'hosts=["198.18.9.9:5432"]' in await told(session, get.replace("files.invalid", "198.18.9.9"))
    assert [each[1] for each in upstream.seen] == ["files.invalid:5432"] * 2
    assert "Exit code 7" in await told(session, "curl -s localhost:1")


@OS
async def test_the_users_proxy_may_speak_socks_or_tls_and_exempt_hosts(session, upstream, tmp_path):
    session.env["https_proxy"] = f"socks5h://me:p%40ss@127.0.0.1:{upstream.port}"
    assert await output(session, "curl -sk https://files.invalid", grant=Grant("public")) == "ok"
    assert upstream.seen == [("SOCKS", b"files.invalid", 443, (b"me", b"p@ss"))]
    authority = Authority(tmp_path)
    with web_server(tls=authority.posing_as("localhost")) as secure:
        trusted = put(tmp_path / "proxy.pem", authority.certificate.decode())
        session.env |= {"http_proxy": f"https://localhost:{secure.port}", "PIP_CERT": str(trusted)}
        session.env["no_proxy"] = ".b.invalid"
        script = "curl -sf http://a.invalid/bytes/3000000 http://x.b.invalid | wc -c"
        assert await output(session, script, grant=Grant("public")) == "3000000"
        assert [each[1] for each in secure.seen] == ["http://a.invalid/bytes/3000000"]


@OS
async def test_a_gateway_leaves_when_idle_but_not_while_a_command_runs(session, workspace, tmp_path, monkeypatch):
    code = f"import sys, {link.GATEWAY} as gateway; gateway.IDLE_SECONDS = 0.5; gateway.main(*sys.argv[1:])"
    put(tmp_path / "impatient.py", code)
    monkeypatch.setattr(link, "GATEWAY", "impatient")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    get, gateway = "curl -s http://a.invalid/", str(gateway_folder(session.site))
    assert "refused" in await output(session, f"sleep 1.2; {get}")
    await until(lambda: not processes(gateway))
    assert "refused" in await output(session, get)
