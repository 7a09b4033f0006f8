"""The activities of `vamp.workflows.batch`."""

from collections.abc import Awaitable, Callable
from typing import Any

from temporalio import activity

from vamp.activities.steps.batches.attempts import await_attempts, prepare_attempts
from vamp.activities.steps.batches.races import conclude_race
from vamp.activities.steps.batches.runs import begin_run, conclude_run
from vamp.activities.steps.host import Host
from vamp.protocol.batches import Batch, Ticket

Effect = Callable[[Host, Batch], Awaitable[Any]]


def batch_activities(host: Host) -> list[Callable[..., Any]]:
    ledger = host.ledger

    @activity.defn(name="begin_run")
    async def begin(schedule: Ticket | None) -> Ticket | None:
        workflow = activity.info().workflow_id or ""
        run = begin_run(ledger, schedule.id, workflow, held=schedule.id in host.hold.held) if schedule else None
        return Ticket(id=run.id) if run else None

    def on_batch(effect: Effect) -> Callable[[Ticket | None], Awaitable[Any]]:
        @activity.defn(name=effect.__name__)
        async def run(ticket: Ticket | None) -> Any:
            batch = ledger.batches.by_id.get(ticket.id) if ticket else None
            if not batch or batch.ended or batch.workflow != activity.info().workflow_id:
                return None
            ledger.in_flight[batch.id] += 1
            try:
                await host.hold.wait(batch.id)
                return None if batch.ended else await effect(host, batch)
            finally:
                ledger.in_flight[batch.id] -= 1

        return run

    return [begin, *map(on_batch, (prepare_attempts, await_attempts, conclude))]


async def conclude(host: Host, batch: Batch) -> None:
    """It makes sure for itself that the work is over, since an outsider can complete an activity."""
    if batch.begun:
        await await_attempts(host, batch)
        await (conclude_run if batch.schedule else conclude_race)(host, batch)
