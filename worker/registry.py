"""All that the worker runs: workflows, activities, and the rounds that keep races and schedules going."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from vamp.activities.steps.batches.dispatch import batch_activities
from vamp.activities.steps.batches.races import finish_applying
from vamp.activities.steps.dispatch import activities
from vamp.protocol.listings import UNFINISHED
from vamp.records.sessions import lineage, list_sessions
from vamp.worker.routes.batches import revive
from vamp.worker.routes.schedules import install, ring
from vamp.worker.sessions import Sessions
from vamp.workflows.batch import RaceWorkflow, ScheduledRunWorkflow
from vamp.workflows.session import SessionWorkflow

WORKFLOWS: list[type] = [SessionWorkflow, RaceWorkflow, ScheduledRunWorkflow]
TICK_SECONDS = 1
LATE = timedelta(seconds=10)  # Temporal has this long to start a run that is due


def all_activities(sessions: Sessions) -> list[Callable[..., Any]]:
    return [*activities(sessions.host), *batch_activities(sessions.host)]


async def in_background(sessions: Sessions) -> None:
    """It asks Temporal only about what has stalled, and never returns."""
    ledger, rung = sessions.host.ledger, datetime.min.replace(tzinfo=UTC)
    await _each(install(sessions, schedule) for schedule in ledger.schedules.all())
    known = _batch_ids(sessions)
    while True:
        if sessions.host.hold.held:
            sessions.host.hold.drop(known - _batch_ids(sessions))
        await _each(revive(sessions, batch) for batch in ledger.unfinished())
        if (now := datetime.now(UTC)) - rung > LATE:
            rung = now
            await _each([_ring_the_late(sessions, now)])
        await asyncio.sleep(TICK_SECONDS)


async def finish_races(sessions: Sessions) -> None:
    """Those that the last worker was applying."""
    for race in sessions.host.ledger.batches.all():
        if race.applying:
            await sessions.host.hold.wait(race.id)
    await finish_applying(sessions.host)


def unfinished(sessions: Sessions) -> dict[str, str]:
    """All that would go on by itself. Each session comes with the top one of its family."""
    summaries = {summary["id"]: summary for summary in list_sessions(sessions.home)}
    ids = {id for id, summary in summaries.items() if summary["status"] in UNFINISHED} | sessions.outbox.pending.keys()
    return {id: [id, *lineage(id, summaries)][-1] for id in ids | _batch_ids(sessions)}


def _batch_ids(sessions: Sessions) -> set[str]:
    ledger = sessions.host.ledger
    return {*ledger.schedules.by_id, *(batch.id for batch in ledger.batches.all() if batch.applying or not batch.ended)}


def has_live_work(sessions: Sessions) -> bool:
    """Whether the service must stay for something other than a session."""
    return bool(_batch_ids(sessions) - sessions.host.hold.held.keys())


async def _ring_the_late(sessions: Sessions, now: datetime) -> None:
    ledger = sessions.host.ledger
    late = [each for each in ledger.schedules.all() if (due := each.due(ledger.batches.all())) and now - due > LATE]
    await _each(ring(sessions, schedule) for schedule in late if schedule.id not in sessions.host.hold.held)


async def _each(errands: Iterable[Awaitable[None]]) -> None:
    for result in await asyncio.gather(*errands, return_exceptions=True):
        if isinstance(result, Exception):
            logging.getLogger(__name__).error("Could not check on a race or a schedule", exc_info=result)
