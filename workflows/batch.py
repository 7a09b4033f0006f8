"""The workflows of a race and of a scheduled run. Their attempts are ordinary sessions."""

from datetime import timedelta
from typing import Any

from temporalio import workflow

from vamp.protocol.batches import RACE, SCHEDULED_RUN, Starts, Ticket, workflow_id
from vamp.workflows.branch import RETRY, Branch

# The service retries at once what a dead worker held, but only between a batch's beginning and its end.
TIMEOUTS = {"begin_run": timedelta(seconds=10), "conclude": timedelta(minutes=10)}
LONG_TIMEOUT = timedelta(days=30)  # an attempt may wait for a person, and a retry only waits on


@workflow.defn(name=RACE)
class RaceWorkflow:
    @workflow.run
    async def run(self, race: Ticket | None) -> None:
        if race and workflow.info().workflow_id == workflow_id(RACE, race.id):  # or it is unsealed, or a copy
            await see_through(race)


@workflow.defn(name=SCHEDULED_RUN)
class ScheduledRunWorkflow:
    @workflow.run
    async def run(self, schedule: Ticket | None) -> None:
        """Anybody can trigger a Temporal schedule, so `begin_run` gives a run only if one is due."""
        ours = schedule and workflow.info().workflow_id.startswith(workflow_id(SCHEDULED_RUN, schedule.id))
        if schedule and ours and (run := await do("begin_run", schedule, Ticket)):
            await see_through(run)


async def see_through(batch: Ticket) -> None:
    starts = await do("prepare_attempts", batch, Starts)
    for start in starts.sessions if starts else []:
        await Branch.start_child(start)
    await do("await_attempts", batch)
    await do("conclude", batch)


async def do(activity: str, ticket: Ticket, result: type | None = None) -> Any:
    timeout = TIMEOUTS.get(activity, LONG_TIMEOUT)
    return await workflow.execute_activity(
        activity, ticket, result_type=result, start_to_close_timeout=timeout, retry_policy=RETRY
    )
