"""Does to a service what crashes and other users can do."""

import asyncio
import os
import signal
from contextlib import suppress

from temporalio.client import Client

from tests.support.waiting import wait_for
from vamp.settings.service.keys import payload_keys
from vamp.settings.service.processes import end_processes, service_processes
from vamp.worker.codec import Seal, data_converter

EVERYTHING = ("supervisor", "worker", "temporal")


def kill(vamp, *parts):
    """SIGKILLs these parts of the service, the supervisor first, and returns when they are dead."""
    for part in parts:
        victims = [process for process, name in service_processes(vamp.home).items() if name == part]
        for process in victims:
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        end_processes(victims, grace=0)


def with_temporal(vamp, use, *, owner=True):
    """Runs `use(client)`. A client that is not the owner's has no key."""

    async def connected():
        sealing = {"data_converter": data_converter(Seal(vamp.home, payload_keys(vamp.home)))} if owner else {}
        return await use(await Client.connect(vamp.service["address"], **sealing))

    return asyncio.run(connected())


def history_of(vamp, workflow):
    return with_temporal(vamp, lambda client: client.get_workflow_handle(workflow).fetch_history())


def held_command(workspace, name="held"):
    """A command that logs each start, and ends when the test lets it."""

    class Held:
        script = f"echo run >> {name}.runs; until [ -e {name}.go ]; do sleep 0.02; done; echo {name} finished"

        def wait_until_running(self):
            wait_for((workspace / f"{name}.runs").exists, "the command to start")

        def release(self):
            (workspace / f"{name}.go").touch()

        @property
        def runs(self):
            return len((workspace / f"{name}.runs").read_text().split())

    return Held()
