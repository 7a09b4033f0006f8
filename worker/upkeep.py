"""Keeps the disk from filling: once a day, and for `vamp gc`."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from vamp.activities.base.log.stored import Stored
from vamp.protocol.errors import VampError
from vamp.protocol.listings import UNFINISHED
from vamp.protocol.steps import WORKFLOW
from vamp.records.garbage import DAY, sweep
from vamp.records.sessions import list_sessions
from vamp.settings.service.cluster import on_cluster
from vamp.worker.sessions import Sessions
from vamp.worker.workflows import patiently

FIRST_ROUND_SECONDS = 120  # the first request comes first
HISTORY = timedelta(days=30)


async def daily(sessions: Sessions) -> None:
    await asyncio.sleep(FIRST_ROUND_SECONDS)
    while True:
        try:
            await asyncio.to_thread(sweep, sessions.home)
            await prune_stores(sessions)
        except Exception:
            logging.getLogger(__name__).exception("Could not free disk space")
        await asyncio.sleep(DAY)


async def prune_stores(sessions: Sessions, *, dry_run: bool = False) -> int:
    """Checkpoints and Temporal's database. Gives the number of sessions whose history goes."""
    if not dry_run:
        await sessions.host.checkpoints.prune_all()
    if on_cluster(sessions.home):  # its operator sets the retention
        return 0
    before, workflows = datetime.now(UTC) - HISTORY, sessions.workflows

    async def listed() -> list[tuple[str, str, str, datetime | None]]:
        runs = workflows.client.list_workflows()
        return [(run.workflow_type, run.id, run.run_id, run.close_time) async for run in runs]

    runs = await patiently(listed)
    for kind, id, run, closed in runs:
        if kind != WORKFLOW and closed and closed < before and not dry_run:  # a race's, or a scheduled run's
            await workflows.delete_run(id, run)
    known = {id.partition("/")[0] for _, id, _, _ in runs}
    old = [
        row["id"]
        for row in await asyncio.to_thread(list_sessions, sessions.home)
        if row["id"] in known and row["status"] not in UNFINISHED and datetime.fromisoformat(row["updated"]) < before
    ]
    return sum([await _drop_history(sessions, id, dry_run) for id in old])


async def _drop_history(sessions: Sessions, id: str, dry_run: bool) -> bool:
    """The session's next workflow reads it all from the file again. So that must be whole."""
    async with sessions.lock(id):
        try:
            stored = await asyncio.to_thread(Stored.read, sessions.home, id)
        except VampError:
            return False
        if not (stored.is_whole and stored.events) or sessions.outbox.of(id) or id in sessions.active:
            return False
        if not dry_run:
            await sessions.workflows.delete(id)
        return True
