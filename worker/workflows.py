"""A session's workflows, as Temporal's client sees them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio.api.common.v1 import Payload, WorkflowExecution
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest, ResetStickyTaskQueueRequest
from temporalio.client import (
    Client,
    WithStartWorkflowOperation,
    WorkflowExecutionStatus,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.common import WorkerDeploymentVersion, WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import WorkerDeploymentConfig

from vamp import __version__
from vamp.protocol.events import Event
from vamp.protocol.signals import Envelope, Errand, Refusal, Signal
from vamp.protocol.steps import ERRAND, RUN_TRIGGER, WORKFLOW, WORKFLOW_TASK_SECONDS, Outcome, Start
from vamp.worker.connection import lacks_namespace

RETRY_SECONDS = 0.1
NOT_ALLOWED = (RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNIMPLEMENTED)  # by a cluster that has updates off
UNANSWERED = (RPCError, WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError)
# Without a version, the SDK would make one from a hash of every loaded module, which takes a tenth of a start.
DEPLOYMENT = WorkerDeploymentConfig(WorkerDeploymentVersion("vamp", __version__), use_worker_versioning=False)


async def patiently[T](call: Callable[[], Awaitable[T]]) -> T:
    """Outlasts a server that is restarting. If the namespace is gone, the worker is about to."""
    while True:
        try:
            return await call()
        except RPCError as error:
            if error.status in (RPCStatusCode.NOT_FOUND, RPCStatusCode.INVALID_ARGUMENT) and not lacks_namespace(error):
                raise
            logging.getLogger(__name__).debug("Waiting for Temporal: %s", error)
            await asyncio.sleep(RETRY_SECONDS)


class Workflows:
    def __init__(self, client: Client, task_queue: str) -> None:
        self.client, self.task_queue = client, task_queue

    async def start(self, start: Start, signal: Signal | None = None) -> None:
        """Starts the workflow if it isn't running, and signals it, in one call."""
        await patiently(
            lambda: self.client.start_workflow(
                WORKFLOW,
                start,
                id=start.workflow_id,
                task_queue=self.task_queue,
                task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                start_signal=signal.kind if signal else None,
                start_signal_args=[Envelope(signal=signal)] if signal else [],
            )
        )

    async def ask(self, start: Start, errand: Errand) -> Refusal | None:
        """Starts the workflow if it isn't running, and waits for the errand. Raises one of `UNANSWERED`."""
        starting: WithStartWorkflowOperation[Any, Any] = WithStartWorkflowOperation(
            WORKFLOW,
            start,
            id=start.workflow_id,
            task_queue=self.task_queue,
            task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
        refusal: Refusal | None = await self.client.execute_update_with_start_workflow(
            ERRAND, Envelope(signal=errand), id=errand.id, start_workflow_operation=starting, result_type=Refusal
        )
        return refusal

    async def activities_in_flight(self, workflow_id: str, kind: str = WORKFLOW) -> list[str] | None:
        """None if no workflow of ours is running under this id."""
        handle = self.client.get_workflow_handle(workflow_id)
        try:
            found = await patiently(handle.describe)
        except RPCError:
            return None
        if found.status != WorkflowExecutionStatus.RUNNING:
            return None
        if (found.workflow_type, found.task_queue) != (kind, self.task_queue):
            await handle.terminate(reason="This id belongs to a session on another task queue")
            return None
        started = PendingActivityState.PENDING_ACTIVITY_STATE_STARTED
        steps = [each for each in found.raw_description.pending_activities if each.activity_type.name != RUN_TRIGGER]
        return [each.activity_id for each in steps if each.state == started]

    async def unstick(self, workflow_id: str) -> None:
        """Its next task would first be offered to the dead worker that had it cached."""
        execution = WorkflowExecution(workflow_id=workflow_id)
        with suppress(RPCError):
            request = ResetStickyTaskQueueRequest(namespace=self.client.namespace, execution=execution)
            await self.client.workflow_service.reset_sticky_task_queue(request)

    async def retry_now(self, workflow_id: str, activity_id: str) -> None:
        handle = self.client.get_async_activity_handle(workflow_id=workflow_id, run_id=None, activity_id=activity_id)
        with suppress(RPCError):  # it has ended meanwhile
            await handle.fail(ApplicationError("The worker that ran this activity lost it"))

    async def runs(self, session: str) -> set[tuple[str, str]]:
        """Of all its branches. Listings lag a little, so the newest run of each is asked for by name."""

        async def listed() -> set[tuple[str, str]]:
            query = f"WorkflowId STARTS_WITH '{session}'"
            return {(run.id, run.run_id) async for run in self.client.list_workflows(query)}

        runs = await patiently(listed)
        for id in {session, *(id for id, _ in runs)}:
            with suppress(RPCError):
                runs.add((id, (await patiently(self.client.get_workflow_handle(id).describe)).run_id))
        return runs

    async def events(self, session: str) -> list[Event]:
        """Read straight from the activities' results, so it needs no replay and works for any release's history."""
        payloads: list[Payload] = []
        for id, run in await self.runs(session):
            with suppress(RPCError):
                for event in (await patiently(self.client.get_workflow_handle(id, run_id=run).fetch_history)).events:
                    payloads += event.activity_task_completed_event_attributes.result.payloads
                    if "result" in (details := event.marker_recorded_event_attributes.details):
                        payloads += details["result"].payloads
        outcomes = await self.client.data_converter.decode(payloads, [Outcome] * len(payloads))
        return [event for outcome in outcomes if outcome for event in outcome.events if event.session == session]

    async def delete(self, session: str) -> None:
        for id, run in await self.runs(session):
            await self.delete_run(id, run)

    async def delete_run(self, id: str, run: str) -> None:
        execution = WorkflowExecution(workflow_id=id, run_id=run)
        with suppress(RPCError):
            await self.client.get_workflow_handle(id, run_id=run).terminate(reason="The session was deleted")
        with suppress(RPCError):
            request = DeleteWorkflowExecutionRequest(namespace=self.client.namespace, workflow_execution=execution)
            await self.client.workflow_service.delete_workflow_execution(request, retry=True)
