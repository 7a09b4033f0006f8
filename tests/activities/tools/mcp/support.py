import asyncio
import json
import socket
import sys
from pathlib import Path

import psutil

from tests.support.calls import record, use
from tests.support.waiting import wait_for
from vamp.protocol.events import TurnEnd, UserMessage

HERE = Path(__file__).parent


def unruly(*flags, **settings):
    return {"command": sys.executable, "args": ["-I", str(HERE / "unruly.py"), *flags], "cwd": "."} | settings


def configure(home, **servers):
    (home.root / "mcp.json").write_text(json.dumps({"servers": servers}))


async def new_turn(session, **servers):
    """Starts a turn, with these servers if any are given. Returns its tools by name."""
    if servers:
        configure(session.home, **servers)
    await record(session, TurnEnd(outcome="done"), UserMessage(content="Go on."))
    return await tools_of(session)


async def tools_of(session):
    return {tool.name: tool for tool in await session.host.mcp.of(session.situation)}


async def ask(session, tool, /, **args):
    return json.loads((await use(session, tool, **args)).content)


def notices(session):
    """Those that are new since the last look."""
    return [notice.text for notice in session.log.feed.take_unseen()]


def notes(workspace):
    file = workspace / "server.notes"
    return file.read_text().split() if file.exists() else []


async def until(condition, what="a condition"):
    return await asyncio.to_thread(wait_for, condition, what)


def are_gone(*pids):
    def is_gone(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, pids))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
