"""The network as a user meets it: through the service, with approvals, a crash and a real database."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from glob import glob

import pytest

from tests.activities.sandbox.servers import free_port, web_server
from tests.support.driver import data_of, run
from tests.support.faults import kill
from tests.support.waiting import PATIENCE
from vamp.settings.trust import project_records

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces")


@pytest.fixture
def postgres():
    if not (initdb := shutil.which("initdb", path=":".join([os.environ["PATH"], *glob("/usr/lib/postgresql/*/bin")]))):
        pytest.skip("needs PostgreSQL")
    folder, port, user = os.path.dirname(os.path.realpath(initdb)), free_port(), "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as data:
        shutil.chown(data, user or os.getuid())

        def do(program, *args):
            subprocess.run([f"{folder}/{program}", "-D", data, *args], user=user, cwd="/", check=True)

        do("initdb", "-U", "app", "-A", "trust", "--no-sync")
        do("pg_ctl", "-w", "-l", f"{data}/log", "-o", f"-p {port} -k {data} -h 127.0.0.1", "start")
        yield port
        do("pg_ctl", "-m", "immediate", "stop")


def outcome(vamp, session):
    vamp.wait_for(session, "turn_end")
    events = vamp.events(session)
    return [each["content"] for each in data_of(events, "tool_result")], len(data_of(events, "interrupt_request"))


def test_one_always_opens_the_users_database_but_never_temporal(vamp, model, postgres):
    query, host = (
        f"psql -h localhost -p {postgres} -U app -Atc 'select 6 * 7' postgres 2>&1 | tail",
        f"localhost:{postgres}",
    )
    vamp("service", "start")
    temporal = vamp.service["address"].replace("127.0.0.1", "localhost")
    model.play(run(query), run(query, hosts=[host]), run(query), run(f"curl {temporal}", hosts=[temporal]), "Done.")
    session = vamp.detach("Test it")
    for count in (1, 2):
        vamp.wait_for(session, "interrupt_request", count)
        vamp("approve", session, "--always")
    (refused, approved, later, own), questions = outcome(vamp, session)
    assert "Connection refused" in refused and f'hosts=["{host}"]' in refused
    assert approved == later == f"42\n[Reached {host}.]" and questions == 2
    assert "Exit code 7" in own and "is vamp's own" in own


def test_always_saves_the_hosts_and_a_download_outlives_the_worker(vamp, model, workspace):
    """The user's proxy is the test's own, so no name is looked up."""
    (workspace / "deps").write_text("curl -sp http://a.invalid/")
    with socket.create_server(("127.0.0.1", 0)) as slow, web_server(behind=slow.getsockname()[1]) as proxy:
        vamp.env |= dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{proxy.port}")
        vamp.env["no_proxy"] = "127.0.0.1,localhost"
        changed = run("echo 'curl -s http://a.invalid/ http://b.invalid/' > deps")
        model.play(run("sh deps", network=True), changed, run("sh deps", network=True), "Done.")
        session = vamp.detach("Fetch")
        vamp.wait_for(session, "interrupt_request")
        vamp("approve", session, "--always")
        slow.settimeout(PATIENCE)
        with slow.accept()[0] as download:
            download.recv(4096)
            download.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\nbefore ")
            kill(vamp, "worker")
            download.sendall(b"after")
            (first, _, second), questions = outcome(vamp, session)
    assert first == "before after\n[Reached a.invalid.]" and questions == 1
    assert second.startswith("ok\n") and 'hosts=["b.invalid"]' in second
    saved = (project_records(vamp.home, workspace) / "permissions.json").read_text()
    assert '"host(a.invalid)": "allow"' in saved and saved.count('"allow"') == 1
