import asyncio
import os
import subprocess

import pytest

from tests.activities.tools.mcp.support import HERE, free_port, is_listening
from tests.support.npm import npm_install
from tests.support.waiting import wait_for
from vamp.protocol.errors import VampError
from vamp.settings.programs.install import ensure_program

PACKAGES = ["server-everything@2026.8.31", "server-filesystem@2026.8.31", "conformance@0.1.16"]


@pytest.fixture(autouse=True)
def little_patience_at_the_end(monkeypatch):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.2)


@pytest.fixture(scope="session")
def npm_folder():
    """The reference servers and the conformance suite, installed once."""
    return npm_install(*(f"@modelcontextprotocol/{name}" for name in PACKAGES))


@pytest.fixture(scope="session")
def conformance(npm_folder):
    """The suite's command. It needs Node 26."""
    node = "node"
    if int(subprocess.check_output([node, "-p", "parseInt(process.versions.node)"])) < 26:
        try:
            node = asyncio.run(ensure_program("node", "nodejs>=26", path=""))
        except VampError as error:
            pytest.skip(str(error))
    return [node, "-r", HERE / "loopback.cjs", npm_folder / "node_modules/.bin/conformance"]


@pytest.fixture
def serve(workspace):
    """Starts a server that takes its port from $PORT. Gives the process and the port."""
    started = []

    def start(*command, port=None):
        port = port or free_port()
        env = {"PATH": os.environ["PATH"], "PORT": str(port)}
        started.append(process := subprocess.Popen(command, cwd=workspace, env=env))
        wait_for(lambda: is_listening(port) or process.poll() is not None, "the server")
        return process, port

    yield start
    for process in started:
        process.kill()
        process.wait()
