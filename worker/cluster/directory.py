"""Who is on the cluster. Temporal keeps the records, as workflows that no worker runs.

A name is a workflow whose id makes it unique, and whose task queue points at its owner. A card is a workflow whose
input is the card. Only cards are sealed, so a name counts only if its owner's card agrees.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from vamp.protocol.cluster import RELAY, Card, Identity
from vamp.protocol.errors import UsageError
from vamp.protocol.steps import WORKFLOW_TASK_SECONDS
from vamp.worker.cluster.access import PATIENCE

NAME, CARD, PING = "vamp-host/", "vamp-card/", "vamp-ping/"
OWNER = "vamp-record-of-"
AWAY_SECONDS = 5  # of silence
GLANCE_SECONDS = 0.3
SHARE_KEY = "Run `vamp key export` on a host that works, and `vamp key import` here."


class Directory:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def claim(self, host: Identity) -> None:
        await self._record(NAME + host.name, "Host", host, WorkflowIDConflictPolicy.USE_EXISTING)
        if (owner := await self.owner(host.name)) != host.id:
            card = await self.card(owner) if owner else None
            raise UsageError(
                f"The name {host.name} belongs to another home{f', on {card.machine}' if card else ''}. "
                f"Choose another with --name or, if that one is gone for good, run `vamp hosts --forget {host.name}`."
            )

    async def publish(self, card: Card) -> None:
        await self._record(CARD + card.id, "HostCard", card, WorkflowIDConflictPolicy.TERMINATE_EXISTING, card)

    async def release(self, name: str) -> None:
        await _if_there(self._client.get_workflow_handle(NAME + name).terminate(rpc_timeout=PATIENCE))

    async def names(self) -> dict[str, str]:
        """With their owners' ids. A name that is a second old may be missing."""
        listed = self._client.list_workflows("WorkflowType='Host' AND ExecutionStatus='Running'", rpc_timeout=PATIENCE)
        return {
            each.id.removeprefix(NAME): each.task_queue.removeprefix(OWNER)
            async for each in listed
            if each.id.startswith(NAME)
        }

    async def cards(self) -> dict[str, Card | None]:
        """By name. None stands for one that this home's keys don't open."""
        names = await self.names()
        cards = zip(names, await asyncio.gather(*map(self.card, names.values())), strict=True)
        return {name: card for name, card in cards if card is None or card.name == name}

    async def card(self, id: str) -> Card | None:
        history = await _if_there(self._client.get_workflow_handle(CARD + id).fetch_history(rpc_timeout=PATIENCE))
        payloads = history.events[0].workflow_execution_started_event_attributes.input.payloads[:1] if history else []
        cards: list[Card | None] = await self._client.data_converter.decode(payloads, [Card])
        return next((card for card in cards if card and card.id == id), None)

    async def named(self, name: str) -> Card:
        if not (owner := await self.owner(name)):
            raise UsageError(f"No host has the name {name!r}. `vamp hosts` lists them.")
        if not (card := await self.card(owner)) or card.name != name:
            raise other_key(name)
        return card

    async def holder(self, session: str) -> str | None:
        """The id of the host on whose queue the session last ran."""
        found = await _if_there(self._client.get_workflow_handle(session).describe(rpc_timeout=PATIENCE))
        return found.task_queue.removeprefix("vamp-") if found else None

    async def is_present(self, host: Identity) -> bool:
        """All who ask share one ping, which stays until it is answered. So only the first has to wait."""
        ping = await self._client.start_workflow(
            RELAY,
            None,
            id=PING + host.id,
            task_queue=host.request_queue,
            task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            rpc_timeout=PATIENCE,
        )
        age = (datetime.now(UTC) - (await ping.describe(rpc_timeout=PATIENCE)).start_time).total_seconds()
        with suppress(TimeoutError, WorkflowFailureError):
            await asyncio.wait_for(ping.result(), min(max(AWAY_SECONDS - age, GLANCE_SECONDS), AWAY_SECONDS))
            return True
        return False

    async def owner(self, name: str) -> str | None:
        found = await _if_there(self._client.get_workflow_handle(NAME + name).describe(rpc_timeout=PATIENCE))
        running = found and found.status == WorkflowExecutionStatus.RUNNING
        return found.task_queue.removeprefix(OWNER) if found and running else None

    async def _record(self, id: str, kind: str, owner: Identity, policy: WorkflowIDConflictPolicy, *args: Card) -> None:
        await self._client.start_workflow(
            kind, args=args, id=id, task_queue=OWNER + owner.id, id_conflict_policy=policy, rpc_timeout=PATIENCE
        )


def other_key(name: str) -> UsageError:
    return UsageError(
        f"This home and {name} have different payload keys. "
        "Run `vamp key export` on the one with the newer key, and `vamp key import` on the other."
    )


async def _if_there[T](call: Awaitable[T]) -> T | None:
    try:
        return await call
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
