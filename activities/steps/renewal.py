"""Keeps the provider's cache through a wait. It runs beside the loop, which never waits for it."""

import asyncio

from vamp.activities.models import caching
from vamp.activities.steps.model import dialogue_of
from vamp.activities.steps.session import Session
from vamp.protocol.base import stable_id
from vamp.protocol.failures import ModelError
from vamp.protocol.parts import Cache

RETRIES_IN_THE_MARGIN = 3
LONGEST_PAUSE = 60


async def renew_cache(session: Session, about: str) -> None:
    """It is given up as soon as a reply or another renewal has done its job, or the turn has ended."""
    log, id = session.log, stable_id(session.id, "renewal", about)

    def current() -> Cache | None:
        return log.tree.turn.cache if log.tree.turn else None

    if not ((cache := current()) and cache.renewals) or id in log.tree.by_uuid:
        return
    if (caching.now() - cache.used).total_seconds() < cache.every / 2:
        return  # the workflow had yet to hear of the latest use
    tasks = asyncio.create_task(_renew(session, cache, id)), asyncio.create_task(log.until(lambda: current() != cache))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()


async def _renew(session: Session, cache: Cache, id: str) -> None:
    """Once the cache has expired, as when the machine slept, a renewal would pay for a write that may be of no use."""
    pause = min((cache.life - cache.every) / RETRIES_IN_THE_MARGIN, LONGEST_PAUSE)
    while True:
        await _after_model_calls(session)
        dialogue, turn = dialogue_of(session), session.log.tree.turn
        if not turn or turn.cache != cache or (turn.retry and not turn.retry.at):  # the last waits for a key
            return
        if caching.now() >= cache.ends or not await dialogue.in_budget():
            return
        try:
            return await dialogue.bill(id, await session.host.models.renew(dialogue, cache))
        except ModelError as error:
            if error.failure.kind != "outage" or error.failure.paid:
                return session.notice(f"The prompt cache is not kept through this wait. {error.failure.reason}")
            await asyncio.sleep(max(error.failure.retry_after or 0, pause))


async def _after_model_calls(session: Session) -> None:
    """One that is under way renews the cache itself, unless it fails."""
    running = session.host.running.of(session.id)
    if calls := [task for key, task in running.items() if key.startswith(("call_model/", "compact/"))]:
        await asyncio.wait(calls)
