"""Takes a request to another host, and brings back its answer piece by piece."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from temporalio.client import Client, WorkflowFailureError, WorkflowHandle

from vamp.protocol.cluster import RELAY, Identity, Piece, Pull
from vamp.protocol.errors import UsageError
from vamp.protocol.steps import WORKFLOW_TASK_SECONDS
from vamp.settings.home import Home, write_private
from vamp.settings.service.cluster import cluster_folder
from vamp.worker.cluster.access import PATIENCE
from vamp.worker.cluster.admission import LONGEST_WAIT, READS
from vamp.worker.cluster.directory import GLANCE_SECONDS, Directory, other_key

LARGEST_REQUEST = 1_800_000  # Temporal refuses a payload of 2 MB
READ_LIFE = timedelta(minutes=10)  # after which a client that still waits asks again
RECHECK_SECONDS = 10


class Lost(ConnectionError):
    """The answer broke off. The client asks again, as it does when its own service restarts."""


class Caller:
    def __init__(self, home: Home, client: Client, directory: Directory) -> None:
        self._client, self._directory = client, directory
        self._latest = cluster_folder(home) / "sent"

    async def call(self, host: Identity, request: dict[str, Any]) -> AsyncGenerator[str | None]:
        """Yields the answer's lines, and None each time that the host is found to be away."""
        pull = Pull(host=host.id, call=uuid4().hex, sent=datetime.now(UTC), request=request)
        life = READ_LIFE if request["op"] in READS else LONGEST_WAIT
        if len(pull.model_dump_json().encode()) > LARGEST_REQUEST:
            raise UsageError(f"A request to another host can hold {LARGEST_REQUEST / 1e6:g} MB. Send less.")
        left, unfinished = self._latest / host.id, ""
        if request["op"] not in READS and left.exists():
            pull.after = left.read_text()
        while True:
            handle = await self._start(host, pull, life)
            arrival = asyncio.create_task(_piece(handle, host))
            try:
                delay: float = GLANCE_SECONDS
                while not (await asyncio.wait([arrival], timeout=delay))[0]:
                    if not await self._is_present(host, arrival):
                        if pull.request and request["op"] not in READS:
                            write_private(left, handle.id.encode())
                        yield None
                    delay = RECHECK_SECONDS
            finally:
                arrival.cancel()
            piece = arrival.result()
            if piece.lost or (piece.call, piece.offset) != (pull.call, pull.offset):
                raise Lost
            *lines, unfinished = (unfinished + piece.text).split("\n")
            for line in lines:
                yield line
            if piece.last:
                return
            pull = Pull(host=host.id, call=pull.call, sent=pull.sent, offset=pull.offset + len(piece.text))
            life = READ_LIFE

    async def _is_present(self, host: Identity, arrival: asyncio.Task[Piece]) -> bool:
        ping = asyncio.create_task(self._directory.is_present(host))
        try:
            await asyncio.wait([ping, arrival], return_when=asyncio.FIRST_COMPLETED)
            return arrival.done() or ping.result()
        finally:
            ping.cancel()

    async def _start(self, host: Identity, pull: Pull, life: timedelta) -> WorkflowHandle[Any, Any]:
        return await self._client.start_workflow(
            RELAY,
            pull,
            id=f"vamp-request/{uuid4().hex}",
            task_queue=host.request_queue,
            result_type=Piece,
            execution_timeout=life,
            task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
            rpc_timeout=PATIENCE,
        )


async def _piece(handle: WorkflowHandle[Any, Any], host: Identity) -> Piece:
    with suppress(WorkflowFailureError):
        if isinstance(piece := await handle.result(), Piece):
            return piece
        raise other_key(host.name)
    raise Lost
