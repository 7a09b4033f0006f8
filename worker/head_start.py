"""Sends a model's request as soon as the workflow has decided to, while Temporal records that decision."""

import asyncio
from collections.abc import Callable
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

from vamp.protocol.steps import CallModel, Step


class HeadStart(Interceptor):
    def __init__(self, begin: Callable[[Step], None]) -> None:
        loop = asyncio.get_running_loop()

        class Outbound(WorkflowOutboundInterceptor):
            def start_activity(self, input: StartActivityInput) -> workflow.ActivityHandle[Any]:
                handle = super().start_activity(input)
                match input.args:
                    case [Step(action=CallModel()) as step] if not workflow.unsafe.is_replaying():
                        loop.call_soon_threadsafe(begin, step, context=Context())
                return handle

        class Inbound(WorkflowInboundInterceptor):
            def init(self, outbound: WorkflowOutboundInterceptor) -> None:
                super().init(Outbound(outbound))

        self._inbound = Inbound

    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> type[WorkflowInboundInterceptor]:
        return self._inbound
