"""Keeps the provider's cache through any wait inside a turn. It looks only at the time, not at what is waited for."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from temporalio import workflow

from vamp.protocol.parts import Cache
from vamp.protocol.steps import Trigger
from vamp.workflows.branch import Branch


async def keep_cache(branch: Branch) -> None:
    """Runs beside the loop. Replies put a renewal off without touching its timer, so quick steps pay nothing."""
    renewed: datetime | None = None

    def due() -> datetime | None:
        turn = branch.state.turn
        return next_renewal(turn.cache, renewed) if turn and turn.cache else None

    def overtaken(at: datetime) -> bool:
        latest = due()
        return latest is None or latest < at

    while True:
        if (at := due()) is None:
            await workflow.wait_condition(lambda: due() is not None)
        elif at > workflow.now():
            with suppress(TimeoutError):
                left = at - workflow.now()
                await workflow.wait_condition(partial(overtaken, at), timeout=left, timeout_summary="keep the cache")
        else:
            renewed = workflow.now()
            trigger = Trigger(session=branch.session, seq=branch.state.seq, occasion="keep_cache", about=at.isoformat())
            branch.triggers.start(trigger)


def next_renewal(cache: Cache, after: datetime | None) -> datetime | None:
    """They fall at even steps from the last use that the workflow knows of, so it need not hear how each went."""
    every = timedelta(seconds=cache.every)
    number = (after - cache.used) // every + 1 if after and after > cache.used else 1
    return cache.used + number * every if number <= cache.renewals else None
