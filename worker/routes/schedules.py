from contextlib import suppress
from datetime import UTC, datetime, timedelta

from temporalio import client as temporal
from temporalio.service import RPCError

from vamp.activities.steps.batches.runs import new_run
from vamp.activities.steps.model import model_chain
from vamp.protocol import schedules as r
from vamp.protocol.batches import SCHEDULED_RUN, Batch, Task, Ticket, workflow_id
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.steps import WORKFLOW_TASK_SECONDS
from vamp.records.batches import find_schedule
from vamp.worker.routes.batches import launch, notices_for, vet
from vamp.worker.routes.table import Connection, route
from vamp.worker.sessions import Sessions, is_session_id
from vamp.worker.workflows import patiently

CATCH_UP_WINDOW = timedelta(minutes=1)  # `ring` sees to what is older, once


@route
async def add_schedule(request: r.AddSchedule, connection: Connection) -> list[str]:
    sessions, now = connection.sessions, datetime.now(UTC)
    cron = r.checked_cron(request.cron, request.timezone, now)
    if request.flags.get("policy") == "ask":
        raise UsageError("Nobody is there to answer --ask in a scheduled run. Review its branch instead.")
    flags = request.flags | {"policy": "yes" if request.flags.get("policy") == "yes" else "unattended"}
    session = await vet(sessions, request, request.prompt, flags)
    task, model = Task(prompt=request.prompt, options=session.options), model_chain(session)[0].name
    schedule = r.Schedule(id=request.id, created=now, cron=cron, timezone=request.timezone, task=task, model=model)
    schedules = sessions.host.ledger.schedules
    sessions.set_environment(schedule.id, request.env)
    schedules.save(schedule)
    try:
        await install(sessions, schedule)
    except RPCError as error:
        schedules.remove(schedule.id)
        raise UsageError(f"Temporal refuses this schedule: {error.message}") from None
    return notices_for(session)


@route
async def run_schedule(request: r.RunSchedule, connection: Connection) -> Batch:
    sessions, ledger = connection.sessions, connection.sessions.host.ledger
    if not (run := ledger.batches.by_id.get(request.id)):
        schedule = find_schedule(ledger.schedules, request.schedule)
        if not is_session_id(request.id):
            raise UsageError("The request's id must be a UUID.")
        if running := [run.attempts[0].session for run in schedule.runs(ledger.unfinished())]:
            raise VampError(f"A run is under way, and runs don't overlap. Follow it with `vamp attach {running[0]}`.")
        sessions.set_environment(schedule.id, sessions.environment(schedule.id) | request.env)
        run = new_run(ledger, schedule, request.id, f"{workflow_id(SCHEDULED_RUN, schedule.id)}-{request.id[-12:]}")
        await launch(sessions, run)
    await ledger.until(lambda: run.ended if run.attempts[0].error else run.begun)
    if error := run.attempts[0].error:
        raise VampError(error)
    return run


@route
async def await_run(request: r.AwaitRun, connection: Connection) -> Batch:
    ledger = connection.sessions.host.ledger
    if not (run := ledger.batches.by_id.get(request.run)):
        raise UsageError(f"No run has the id {request.run!r}.")
    await ledger.until(lambda: run.ended)
    return run


@route
async def remove_schedule(request: r.RemoveSchedule, connection: Connection) -> None:
    """The definition goes last, so that a removal that was cut short can be asked for again."""
    sessions, ledger = connection.sessions, connection.sessions.host.ledger
    async with ledger.lock(request.schedule):
        if schedule := ledger.schedules.by_id.get(request.schedule):
            with suppress(RPCError):  # Temporal has lost it
                await patiently(_handle(sessions, schedule).delete)
            ledger.schedules.remove(schedule.id)
            for run in schedule.runs(ledger.batches.all()):
                if run.ended and run.settled:
                    ledger.batches.remove(run.id)


async def install(sessions: Sessions, schedule: r.Schedule) -> None:
    """Makes Temporal's schedule agree with the definition, whether it was lost, changed or never there."""
    ledger, id = sessions.host.ledger, workflow_id(SCHEDULED_RUN, schedule.id)
    wanted = temporal.Schedule(
        action=temporal.ScheduleActionStartWorkflow(
            SCHEDULED_RUN,
            Ticket(id=schedule.id),
            id=id,
            task_queue=sessions.workflows.task_queue,
            task_timeout=timedelta(seconds=WORKFLOW_TASK_SECONDS),
        ),
        spec=temporal.ScheduleSpec(cron_expressions=_for_temporal(schedule.cron), time_zone_name=schedule.timezone),
        policy=temporal.SchedulePolicy(overlap=temporal.ScheduleOverlapPolicy.SKIP, catchup_window=CATCH_UP_WINDOW),
    )
    async with ledger.lock(schedule.id):
        if schedule.id not in ledger.schedules.by_id:
            return
        try:
            await patiently(lambda: sessions.workflows.client.create_schedule(id, wanted))
        except temporal.ScheduleAlreadyRunningError:
            await patiently(lambda: _handle(sessions, schedule).update(lambda _: temporal.ScheduleUpdate(wanted)))


async def ring(sessions: Sessions, schedule: r.Schedule) -> None:
    """For a time that Temporal let pass: the machine slept, the database was lost, or the clocks skipped that hour."""
    await install(sessions, schedule)
    await _handle(sessions, schedule).trigger(overlap=temporal.ScheduleOverlapPolicy.ALLOW_ALL)


def _handle(sessions: Sessions, schedule: r.Schedule) -> temporal.ScheduleHandle:
    return sessions.workflows.client.get_schedule_handle(workflow_id(SCHEDULED_RUN, schedule.id))


def _for_temporal(cron: str) -> list[str]:
    """Given a day of the month and a day of the week, cron takes either, and Temporal only both at once."""
    minute, hour, day, month, weekday = cron.split()
    if day.startswith("*") or weekday.startswith("*"):
        return [cron]
    return [f"{minute} {hour} {day} {month} *", f"{minute} {hour} * {month} {weekday}"]
