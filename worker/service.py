"""Puts the worker together, and runs it until it is told to stop or has been idle for long."""

import asyncio
import gc
import json
import logging
import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.models.library import warm_up
from vamp.activities.steps.dispatch import begin
from vamp.protocol.config import ServiceConfig
from vamp.protocol.errors import VampError
from vamp.protocol.listings import UNFINISHED
from vamp.records.sessions import list_sessions
from vamp.settings.config import load_config
from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles
from vamp.settings.service.processes import end_processes, service_processes
from vamp.worker import registry, upkeep
from vamp.worker.connection import connect, watch_namespace
from vamp.worker.environments import Environments
from vamp.worker.failures import ReportFailures
from vamp.worker.head_start import HeadStart
from vamp.worker.server import LARGEST_REQUEST, Server
from vamp.worker.sessions import Sessions
from vamp.worker.watchdog import Watchdog
from vamp.worker.workflows import DEPLOYMENT, Workflows

if TYPE_CHECKING:
    from vamp.worker.cluster.member import Member

IDLE_SECONDS = 30 * 60
IDLE_TICK_SECONDS = 5
DRAIN_SECONDS = 7  # the supervisor allows ten
TASK_QUEUE = "vamp"


class ObservedSessions(Sessions):
    observers: tuple[Callable[[SessionLog], None], ...] = ()

    def review(self, log: SessionLog) -> None:
        super().review(log)
        for observe in self.observers:
            observe(log)


async def serve(home: Home, listener: socket.socket, supervisor: socket.socket) -> None:
    files, leave = ServiceFiles(home), asyncio.Event()
    settings = json.loads(supervisor.makefile("rb").readline())
    try:
        # LiteLLM loads during the wait for Temporal, and a refusal by the cluster needn't wait for it.
        assembling = assemble(home, settings, Environments(settings["environments"], supervisor))
        (sessions, member), _ = await asyncio.gather(assembling, asyncio.to_thread(warm_up))
    except VampError as error:
        files.give_up(error)
        return
    gc.freeze()
    gc.set_threshold(10_000, 1, 1)  # by default, collections take a tenth of the time of opening a long session
    gc.enable()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, leave.set)
    sessions.host.hold.begin(lambda: registry.unfinished(sessions))
    sessions.host.checkpoints.in_background(registry.finish_races(sessions))
    server = Server(sessions, member.others if member else None)
    await asyncio.start_unix_server(server.serve, sock=listener, limit=LARGEST_REQUEST, backlog=1024)
    logging.getLogger(__name__).warning("The worker is ready%s.", f", as {member.me.name}" if member else "")
    workers = [temporal_worker(sessions), *([member.worker()] if member else [])]
    parts = [
        *(each.run() for each in workers),
        Watchdog(sessions).run(),
        registry.in_background(sessions),
        sessions.host.hold.keep_recorded(),
        upkeep.daily(sessions),
        watch_namespace(
            sessions.workflows.client, lambda: server.clients or sessions.active or registry.has_live_work(sessions)
        ),
        leave.wait(),
    ]
    if member:
        parts.append(member.run())
    if not settings["foreground"]:
        parts.append(until_idle(server, sessions))
    done, _ = await asyncio.wait(map(asyncio.create_task, parts), return_when=asyncio.FIRST_COMPLETED)
    if isinstance(fault := done.pop().exception(), VampError):
        files.give_up(fault)
    elif fault:
        logging.getLogger(__name__).error("The worker failed", exc_info=fault)
        os._exit(1)
    elif member or settings["foreground"]:
        await drain(workers, sessions, member)
    await sessions.host.close()
    if not (leave.is_set() or files.supervised()):
        end_processes([each for each, part in service_processes(home).items() if part == "temporal"], grace=0)


async def assemble(home: Home, settings: dict[str, Any], environments: Environments) -> tuple[Sessions, Member | None]:
    """What a cluster or an operator needs is imported only for them."""
    config, runtime, observers, member = ServiceConfig(), None, [], None
    with suppress(VampError):  # the supervisor started on a good file, and each request reports what has broken since
        config = load_config(home).service
    if config != ServiceConfig():
        from vamp.worker.cluster.telemetry import Telemetry

        telemetry = Telemetry(home, config)
        runtime, observers = telemetry.runtime, [telemetry.observe]
    if settings["ui_port"]:
        client = await connect(home, settings["address"], settings["namespace"], runtime)
        sessions = ObservedSessions(home, Workflows(client, TASK_QUEUE), environments)
    else:
        from vamp.settings.service.cluster import identity
        from vamp.worker.cluster.access import join, watched
        from vamp.worker.cluster.member import Member

        # Folders are on offer only while the `vamp worker` that named them runs.
        me = identity(home).model_copy(update={} if settings["foreground"] else {"folders": []})
        client = await join(home, environments.of(""), runtime)
        sessions = ObservedSessions(home, Workflows(client, me.task_queue), environments)
        await watched(client, (member := Member(me, sessions)).enter())
        observers.append(member.observe)
    sessions.observers = tuple(observers)
    return sessions, member


def temporal_worker(sessions: Sessions) -> Worker:
    return Worker(
        sessions.workflows.client,
        task_queue=sessions.workflows.task_queue,
        workflows=registry.WORKFLOWS,
        activities=registry.all_activities(sessions),
        interceptors=[ReportFailures(), HeadStart(partial(begin, sessions.host))],
        # import-linter keeps I/O out of workflows. The SDK's sandbox would import them anew for each session.
        workflow_runner=UnsandboxedWorkflowRunner(),
        deployment_config=DEPLOYMENT,
        # Even on a history that this release cannot replay: the watchdog then starts it again from the log.
        workflow_failure_exception_types=[Exception],
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        graceful_shutdown_timeout=timedelta(seconds=DRAIN_SECONDS),
        max_cached_workflows=128,
        max_concurrent_activities=10_000,  # they wait on models and commands, and a parent on its children
        max_concurrent_local_activities=1_000,
    )


async def drain(workers: list[Worker], sessions: Sessions, member: Member | None) -> None:
    """Takes no new step, and lets those under way reach the log. What outlasts this is recovered as after a crash."""
    logging.getLogger(__name__).warning("The worker is draining.")
    running = sessions.host.running
    for worker in workers:
        running.in_background(worker.shutdown())
    with suppress(Exception):
        async with asyncio.timeout(DRAIN_SECONDS):
            while steps := [step for session in sessions.active for step in running.of(session).values()]:
                await asyncio.wait(steps)
    if member:
        with suppress(Exception):
            await asyncio.wait_for(member.publish(), 1)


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
    summaries = await asyncio.to_thread(list_sessions, sessions.home)
    return any(each["status"] in UNFINISHED for each in summaries) or registry.has_live_work(sessions)
