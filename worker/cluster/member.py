"""This home as one host of a cluster: it holds its name, keeps its card fresh and serves the others."""

import asyncio
import logging
import socket
from contextlib import suppress
from datetime import timedelta

from pydantic_core import to_json
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.service import RPCError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from vamp.activities.base.log.session_log import SessionLog
from vamp.protocol.cluster import Card, Identity
from vamp.protocol.errors import UsageError
from vamp.protocol.listings import UNFINISHED, Summary
from vamp.protocol.views import summary_of
from vamp.records.sessions import list_sessions
from vamp.settings.service.cluster import save_identity
from vamp.settings.service.keys import payload_keys
from vamp.worker.cluster.access import PATIENCE
from vamp.worker.cluster.directory import SHARE_KEY
from vamp.worker.cluster.others import Others
from vamp.worker.cluster.serving import Desk
from vamp.worker.sessions import Sessions
from vamp.worker.workflows import DEPLOYMENT
from vamp.workflows.relay import RelayWorkflow

LARGEST_CARD = 1_800_000  # Temporal refuses a payload of 2 MB
MOST_IDLE_ON_CARD = 100
TICK_SECONDS = 0.25
REVIEW_TICKS = 120
CARD_BYTES_A_SECOND = 20_000  # each version stays in history until the namespace's retention ends
LONGEST_PAUSE = 5


class Member:
    def __init__(self, me: Identity, sessions: Sessions) -> None:
        self.me, self.others = me, Others(me, sessions)
        self._sessions, self._client, self._directory = sessions, sessions.workflows.client, self.others.directory
        self._rows: dict[str, Summary] = {}
        self._published: object = None
        self._stale = True
        self._twins: dict[str, int] = {}

    async def enter(self) -> None:
        """Before any worker polls."""
        cards, names = await self._directory.cards(), await self._directory.names()
        if cards and not any(cards.values()) and self.me.id not in names.values():
            raise UsageError(f"This home's payload key is not the cluster's. {SHARE_KEY}")
        self._twins = await self._other_pollers()
        if self._twins and await self._directory.is_present(self.me):
            raise self._copied(self._twins)
        formers = [name for name, owner in names.items() if owner == self.me.id and name != self.me.name]
        try:
            await self._directory.claim(self.me)
        except UsageError:
            if formers:  # a new name that is refused must not lock the home out
                save_identity(self._sessions.home, self.me.model_copy(update={"name": formers[0]}))
            raise
        for former in formers:
            await self._directory.release(former)
        await self._read_rows()
        await self.publish()

    def worker(self) -> Worker:
        """Apart from the sessions' own, so that no number of viewers can hold up a step."""
        return Worker(
            self._client,
            task_queue=self.me.request_queue,
            workflows=[RelayWorkflow],
            activities=[Desk(self.me, self._sessions).serve],
            workflow_runner=UnsandboxedWorkflowRunner(),
            workflow_failure_exception_types=[Exception],
            deployment_config=DEPLOYMENT,
            no_remote_activities=True,
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
            max_concurrent_workflow_tasks=1_000,
            max_concurrent_local_activities=1_000,
        )

    def observe(self, log: SessionLog) -> None:
        known = self._rows.get(log.session)
        if log.tree.events and not (known and known["status"] == log.tree.state.status == "running"):
            self._rows[log.session], self._stale = summary_of(log.tree), True

    async def run(self) -> None:
        """Ends only if another worker turns out to be this host too."""
        await asyncio.gather(self._keep_card(), self._keep_name())

    async def publish(self) -> int:
        """Gives the bytes that it sent."""
        self._stale = False
        card = Card(**self.me.model_dump(), machine=socket.gethostname(), sessions=what_fits(list(self._rows.values())))
        if (version := (card, payload_keys(self._sessions.home)[0])) == self._published:
            return 0
        await self._directory.publish(card)
        self._published = version
        return len(to_json(card))

    async def _keep_card(self) -> None:
        key = b""
        while True:
            await asyncio.sleep(TICK_SECONDS)
            try:
                if key != (key := payload_keys(self._sessions.home)[0]) or self._stale:
                    await asyncio.sleep(min(await self.publish() / CARD_BYTES_A_SECOND, LONGEST_PAUSE))
            except (RPCError, UsageError) as error:
                logging.getLogger(__name__).debug("Could not publish the card: %s", error)
                self._stale = True

    async def _keep_name(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS * REVIEW_TICKS)
            await self._read_rows()
            with suppress(RPCError):
                before, self._twins = self._twins, await self._other_pollers()
                if alive := {each: at for each, at in self._twins.items() if at > before.get(each, at)}:
                    raise self._copied(alive)
                await self._directory.claim(self.me)
                if not await self._directory.card(self.me.id):
                    self._published = None

    async def _read_rows(self) -> None:
        """For those that were imported or deleted."""
        known = dict(self._rows)
        rows = {row["id"]: row for row in await asyncio.to_thread(list_sessions, self._sessions.home)}
        self._rows = rows | {id: row for id, row in self._rows.items() if row is not known.get(id)}
        self._stale = True

    async def _other_pollers(self) -> dict[str, int]:
        """When each last asked for this host's work. Temporal remembers one for some minutes after its end."""
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self.me.request_queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        found = await self._client.workflow_service.describe_task_queue(request, timeout=PATIENCE)
        polls = {each.identity: each.last_access_time.seconds for each in found.pollers}
        return {identity: at for identity, at in polls.items() if identity != self._client.identity}

    def _copied(self, twins: dict[str, int]) -> UsageError:
        return UsageError(
            f"Another worker is {self.me.name} too: {max(twins, key=twins.__getitem__)}. One home is a copy of the "
            "other. Stop one of them, or start the copy from an empty home."
        )


def what_fits(rows: list[Summary]) -> list[Summary]:
    """Unfinished sessions first. An approval is left out before it is cut, so none is answered unseen."""
    rows = sorted(rows, key=lambda row: row["updated"], reverse=True)
    idle = [row for row in rows if row["status"] not in UNFINISHED][:MOST_IDLE_ON_CARD]
    kept, room = [], LARGEST_CARD
    for row in [*(row for row in rows if row["status"] in UNFINISHED), *idle]:
        if len(to_json(row)) > room:
            row = row.copy()
            row["approval"] = None
        if (room := room - len(to_json(row))) < 0:
            break
        kept.append(row)
    return kept
