"""Connects to the dev server, and keeps its namespace."""

import asyncio
from collections.abc import Callable
from datetime import timedelta

from google.protobuf.duration_pb2 import Duration
from temporalio.api.errordetails.v1 import NamespaceNotFoundFailure
from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, RegisterNamespaceRequest, UpdateNamespaceRequest
from temporalio.client import Client
from temporalio.runtime import Runtime
from temporalio.service import RetryConfig, RPCError

from vamp.settings.home import Home
from vamp.settings.service.keys import payload_keys
from vamp.worker.codec import Seal, data_converter

RETENTION = timedelta(days=3650)  # the dev server's is one day, and history is what mends a session's file
RETRY_SECONDS = 0.05
WATCH_SECONDS = 2


async def connect(home: Home, address: str, namespace: str, runtime: Runtime | None) -> Client:
    """Waits for the dev server, which the supervisor has just started."""
    converter = data_converter(Seal(home, payload_keys(home)))
    retries = RetryConfig(max_interval_millis=500)
    while True:
        try:
            client = await Client.connect(
                address, namespace=namespace, data_converter=converter, retry_config=retries, runtime=runtime
            )
            await keep_history(client)
            return client
        except RuntimeError, RPCError:
            await asyncio.sleep(RETRY_SECONDS)


async def keep_history(client: Client) -> None:
    service, ttl = client.workflow_service, Duration(seconds=int(RETENTION.total_seconds()))
    try:
        found = await service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except RPCError as error:
        if lacks_namespace(error):
            anew = RegisterNamespaceRequest(namespace=client.namespace, workflow_execution_retention_period=ttl)
            await service.register_namespace(anew)
        raise
    if found.config.workflow_execution_retention_ttl != ttl:
        config = NamespaceConfig(workflow_execution_retention_ttl=ttl)
        await service.update_namespace(UpdateNamespaceRequest(namespace=client.namespace, config=config))


def lacks_namespace(error: RPCError) -> bool:
    return any(detail.Is(NamespaceNotFoundFailure.DESCRIPTOR) for detail in error.grpc_status.details)


async def watch_namespace(client: Client, needed: Callable[[], object]) -> None:
    """Ends the worker if its namespace is deleted. The next one makes it again, or on a cluster names it."""
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        try:
            if needed():
                await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
        except RPCError as error:
            if lacks_namespace(error):
                raise LookupError(f"Temporal's namespace {client.namespace} has been deleted.") from None
