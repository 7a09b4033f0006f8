"""A workflow that fails starts again from the log, so only the service's log shows that there was a bug."""

import logging
from typing import Any

from temporalio import workflow
from temporalio.exceptions import is_cancelled_exception
from temporalio.worker import (
    ExecuteWorkflowInput,
    Interceptor,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
)


class ReportFailures(Interceptor):
    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> type[WorkflowInboundInterceptor]:
        return _Reporting


class _Reporting(WorkflowInboundInterceptor):
    async def execute_workflow(self, input: ExecuteWorkflowInput) -> Any:
        try:
            return await super().execute_workflow(input)
        except Exception as error:
            if not is_cancelled_exception(error):
                logging.getLogger(__name__).exception("A workflow failed: %s", workflow.info().workflow_id)
            raise
