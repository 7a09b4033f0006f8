"""Puts the worker together, and runs it until it is told to stop or has been idle for long."""

import asyncio
import json
import logging
import os
import signal
import socket
import time
from datetime import timedelta

from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from vamp.activities.models.library import warm_up
from vamp.activities.steps.dispatch import activities
from vamp.activities.tools.registry import builtin_tools
from vamp.protocol.errors import VampError
from vamp.store.home import Home
from vamp.store.processes import end_processes, service_processes
from vamp.store.service import ServiceFiles
from vamp.store.sessions import list_sessions
from vamp.worker.connection import connect
from vamp.worker.environments import Environments
from vamp.worker.server import LARGEST_REQUEST, Server
from vamp.worker.sessions import Sessions
from vamp.worker.watchdog import Watchdog
from vamp.worker.workflows import Workflows
from vamp.workflows.session import SessionWorkflow

IDLE_SECONDS = 30 * 60
IDLE_TICK_SECONDS = 5
TASK_QUEUE = "vamp"


async def serve(home: Home, listener: socket.socket, supervisor: socket.socket) -> None:
    files, leave = ServiceFiles(home), asyncio.Event()
    builtin_tools()
    warm_up()
    settings = json.loads(supervisor.makefile("rb").readline())
    try:
        client = await connect(home, settings["address"], settings["namespace"])
    except VampError as error:
        return files.give_up(error)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, leave.set)
    sessions = Sessions(home, Workflows(client, TASK_QUEUE), Environments(settings["environments"], supervisor))
    server = Server(sessions)
    await asyncio.start_unix_server(server.serve, sock=listener, limit=LARGEST_REQUEST, backlog=1024)
    logging.getLogger(__name__).warning("The worker is ready.")
    parts = [temporal_worker(sessions).run(), Watchdog(sessions).run(), leave.wait()]
    if not settings["foreground"]:
        parts.append(until_idle(server, sessions))
    done, _ = await asyncio.wait(map(asyncio.create_task, parts), return_when=asyncio.FIRST_COMPLETED)
    if error := done.pop().exception():
        logging.getLogger(__name__).error("The worker failed", exc_info=error)
        os._exit(1)
    await sessions.host.warm.close()
    if not (leave.is_set() or files.supervised()):
        end_processes([each for each, part in service_processes(home).items() if part == "temporal"], grace=0)


def temporal_worker(sessions: Sessions) -> Worker:
    return Worker(
        sessions.workflows.client,
        task_queue=sessions.workflows.task_queue,
        workflows=[SessionWorkflow],
        activities=activities(sessions.host),
        # import-linter keeps I/O out of workflows. The SDK's sandbox would import them anew for each session.
        workflow_runner=UnsandboxedWorkflowRunner(),
        # Even on a history that this release cannot replay: the watchdog then starts it again from the log.
        workflow_failure_exception_types=[Exception],
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        max_cached_workflows=128,
        max_concurrent_activities=10_000,  # they wait on models and commands, and a parent on its children
        max_concurrent_local_activities=1_000,
    )


async def until_idle(server: Server, sessions: Sessions) -> None:
    files = ServiceFiles(sessions.home)
    while files.socket.exists():  # or the home has been deleted
        await asyncio.sleep(IDLE_TICK_SECONDS)
        if server.clients or sessions.active:
            server.last_used = time.monotonic()
        elif time.monotonic() - server.last_used > IDLE_SECONDS:
            if not await _has_live_work(sessions):
                return
            server.last_used = time.monotonic()


async def _has_live_work(sessions: Sessions) -> bool:
    if any(each["status"] not in ("idle", "failed") for each in await asyncio.to_thread(list_sessions, sessions.home)):
        return True
    return any([True async for _ in await sessions.workflows.client.list_schedules()])
