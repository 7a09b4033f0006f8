"""Sends a model its request the moment that a workflow decides to, while Temporal is still recording the decision."""

import asyncio
from contextvars import Context
from typing import Any

from temporalio import workflow
from temporalio.worker import (
    Interceptor,
    StartActivityInput,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
    WorkflowOutboundInterceptor,
)

from vamp.activities.steps.dispatch import begin
from vamp.activities.steps.host import Host
from vamp.protocol.steps import CallModel, Step


class HeadStart(Interceptor):
    """The activity then joins the call. If the decision is lost, the log is ahead of the workflow, as after a crash."""

    def __init__(self, host: Host) -> None:
        self._host, self._loop = host, asyncio.get_running_loop()

    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> type[WorkflowInboundInterceptor]:
        host, loop = self._host, self._loop

        class Outbound(WorkflowOutboundInterceptor):
            def start_activity(self, input: StartActivityInput) -> workflow.ActivityHandle[Any]:
                match input.args:
                    case [Step(action=CallModel()) as step] if not workflow.unsafe.is_replaying():
                        loop.call_soon_threadsafe(begin, host, step, context=Context())
                return super().start_activity(input)

        class Inbound(WorkflowInboundInterceptor):
            def init(self, outbound: WorkflowOutboundInterceptor) -> None:
                super().init(Outbound(outbound))

        return Inbound
