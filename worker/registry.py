"""All that the worker runs: workflows, activities, and the rounds that keep races and schedules going."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from vamp.activities.steps.batches.dispatch import batch_activities
from vamp.activities.steps.dispatch import activities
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
    while True:
        await _each(revive(sessions, batch) for batch in ledger.unfinished())
        if (now := datetime.now(UTC)) - rung > LATE:
            rung = now
            await _each([_ring_the_late(sessions, now)])
        await asyncio.sleep(TICK_SECONDS)


def has_live_work(sessions: Sessions) -> bool:
    """Whether the service must stay for something other than a session."""
    ledger = sessions.host.ledger
    return bool(ledger.schedules.by_id or ledger.unfinished())


async def _ring_the_late(sessions: Sessions, now: datetime) -> None:
    ledger = sessions.host.ledger
    late = [each for each in ledger.schedules.all() if (due := each.due(ledger.batches.all())) and now - due > LATE]
    await _each(ring(sessions, schedule) for schedule in late)


async def _each(errands: Iterable[Awaitable[None]]) -> None:
    for result in await asyncio.gather(*errands, return_exceptions=True):
        if isinstance(result, Exception):
            logging.getLogger(__name__).error("Could not check on a race or a schedule", exc_info=result)
