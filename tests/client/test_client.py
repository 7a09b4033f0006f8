"""The client as another program uses it, on the shared service."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.driver import run
from tests.support.waiting import wait_for
from vamp.client import AsyncClient, AsyncSession, Client, Session, VampError
from vamp.protocol import requests as r
from vamp.scripted import Reply
from vamp.worker.routes.table import Connection, routes_of


@pytest.fixture
def client(vamp):
    with Client(vamp.home.root, cwd=vamp.cwd, env=vamp.env) as client:
        yield client


@pytest.fixture
def touching(model):
    model.script = lambda request: run("touch made") if request.step == 0 else Reply("Made it.")


def test_a_program_starts_approves_and_reads_the_result(client, vamp, touching):
    session, types = client.start("make a file", cwd=".", policy="ask"), []
    for event in session.events():
        types.append(event.type)
        if event.type == "interrupt_request":
            assert event.data.id in [row["id"] for row in client.approvals()]
            assert session.approve(event.data.id)["tool"] == "execute_command"
    assert (types[0], types[-1]) == ("session_start", "turn_end")
    assert (vamp.cwd / "made").exists()
    result = session.result()
    assert (result.text, result.outcome, result.spent.steps) == ("Made it.", "done", 2)
    assert client.resume(session.id[:-3]).result() == result
    assert session.undo() is not None and not (vamp.cwd / "made").exists()


async def test_so_does_one_with_asyncio_while_many_others_follow(vamp, touching):
    async with AsyncClient(vamp.home.root, cwd=vamp.cwd, env=vamp.env) as client:
        session = await client.start("make a file", policy="ask")
        waiting = [asyncio.create_task(session.result()) for _ in range(40)]  # more than asyncio's own pool holds
        async for event in session.events():
            if event.type == "interrupt_request":
                waiting.pop().cancel()
                await session.deny(event.data.id, "not now")
        assert {result.text for result in await asyncio.gather(*waiting)} == {"Made it."}
        assert session.id in [row["id"] for row in await client.sessions(str(vamp.cwd))]
    assert not (vamp.cwd / "made").exists()


def test_closing_ends_a_wait_and_not_the_turn(client, vamp, touching):
    session, asked = client.start("make a file", policy="ask"), threading.Event()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(lambda: [asked.set() for each in session.events() if each.type == "interrupt_request"])
        wait_for(asked.is_set, "the approval")
        client.close()
        with pytest.raises(VampError, match="closed"):
            waiting.result()
    assert [row["status"] for row in client.stored.sessions(str(vamp.cwd))] == ["waiting"]
    assert Session(Client(vamp.home, env=vamp.env), id=session.id).stop()


def test_wrong_use_is_named(client):
    for wrong, cause in [
        ({"budgit": 1}, "no flag 'budgit'"),
        ({"cwd": "no"}, "not a folder"),
        ({"policy": "x"}, "policy"),
    ]:
        with pytest.raises(VampError, match=cause):
            client.start("hello", **wrong)


def test_a_request_never_shows_its_environment():
    assert "secret" not in repr(r.Ping(env={"KEY": "secret"}))


def test_a_route_must_give_its_requests_reply():
    async def fork(request: r.Fork, connection: Connection) -> dict: ...

    with pytest.raises(TypeError, match=r"Fork takes .*Forked"):
        routes_of(fork)


def test_the_asynchronous_twins_have_every_method():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    for_interfaces = {"open", "resolve", "fresh", "turn", "own_tree", "watch", "unwatch", "offers"}
    assert public(Session) - public(AsyncSession) == for_interfaces
    assert public(Client) - public(AsyncClient) == {"cwd"}


def test_importing_it_loads_nothing_slow():
    code = "import sys, vamp.client; print(*{'temporalio', 'litellm', 'pydantic', 'asyncio'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
