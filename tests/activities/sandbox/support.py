import asyncio
import dataclasses
import os
import subprocess
import time
import uuid
from contextlib import suppress
from typing import get_args

import psutil
import pytest
import yaml

from tests.support.hosts import new_host
from tests.support.waiting import PATIENCE
from vamp.activities.sandbox.commands import Command
from vamp.activities.sandbox.engine import engine_fault
from vamp.protocol.flags import Backend

BACKENDS = [name for name in get_args(Backend) if name != "auto"]
ANY = pytest.mark.parametrize("backend", BACKENDS, indirect=True)
CONFINED = pytest.mark.parametrize("backend", [name for name in BACKENDS if name != "none"], indirect=True)
OS = pytest.mark.parametrize("backend", ["os"], indirect=True)
DOCKER = pytest.mark.parametrize("backend", ["docker"], indirect=True)
GIT = "git -c user.name=Test -c user.email=test@example.com"
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


async def run(session, script, operation=None, on_output=None, **options):
    operation = session.operation(operation or str(uuid.uuid4()))
    return await session.sandbox.run(operation, Command(script, **options), on_output)


async def output(session, script, **options):
    result = await run(session, script, **options)
    assert result.succeeded, result
    return result.output.strip()


async def begin(session, script, operation=None, **options):
    """A task for a command that has printed something."""
    printed = asyncio.Event()
    task = asyncio.create_task(run(session, script, operation, lambda _: printed.set(), **options))
    await until(lambda: printed.is_set() or task.done())
    return task


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "Timed out"
        await asyncio.sleep(0.02)


def configure(session, **settings):
    session.home.config.write_text(yaml.safe_dump({"sandbox": settings}))
    vars(session).pop("config", None)


def other_worker(session):
    return dataclasses.replace(session, host=new_host(session.home))


def host(folder, script):
    return subprocess.run(script, shell=True, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def unique_sleep():
    return f"sleep 600.{uuid.uuid4().int % 10**12}"


def processes(text):
    """Those of this machine, in any sandbox, with this in their command line."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            found += [psutil.Process(pid)] * (text in " ".join(psutil.Process(pid).cmdline()))
    return found


def need_docker():
    fault = engine_fault(os.environ)
    if fault and os.environ.get("VAMP_REQUIRE_DOCKER"):
        pytest.fail(fault)
    if fault:
        pytest.skip(f"No Docker engine: {fault}")
