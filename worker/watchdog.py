"""Gets a stalled session moving again, whatever stalled it: a dead worker, a restarted server, a lost workflow.

It looks only at sessions that should be moving and have nothing in flight here. One that waits for a person
costs nothing.
"""

import asyncio
import logging

from vamp.activities.base.log.session_log import SessionLog
from vamp.protocol.base import stable_id
from vamp.protocol.listings import UNFINISHED
from vamp.protocol.signals import Wake
from vamp.records.sessions import list_sessions
from vamp.worker.sessions import Sessions, current

TICK_SECONDS = 0.5
RESEND_TICKS = 6


class Watchdog:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._still: dict[str, tuple[int, int]] = {}  # where each session's log ended, and for how many ticks
        self._in_flight: dict[str, list[str]] = {}
        self._keys_tried: dict[str, int] = {}

    async def run(self) -> None:
        sessions = self._sessions
        summaries = await asyncio.to_thread(list_sessions, sessions.home)
        unfinished = {each["id"] for each in summaries if each["status"] in UNFINISHED and not each["approval"]}
        await asyncio.gather(*(self._rescue(id, RESEND_TICKS) for id in unfinished | sessions.outbox.pending.keys()))
        while True:
            await asyncio.sleep(TICK_SECONDS)
            watched = sessions.active | sessions.outbox.pending.keys()
            self._still = {id: self._stillness(id) for id in watched}
            stalled = {id: ticks for id, (_, ticks) in self._still.items() if ticks and self._is_due(ticks)}
            self._in_flight = {id: found for id, found in self._in_flight.items() if id in stalled}
            await asyncio.gather(*(self._rescue(id, ticks) for id, ticks in stalled.items()))

    def _stillness(self, id: str) -> tuple[int, int]:
        log = self._sessions.host.logs.peek(id)
        seq, (last, ticks) = log.tree.seq if log else 0, self._still.get(id, (-1, 0))
        return seq, ticks + 1 if seq == last and not self._sessions.host.running.of(id) else 0

    @staticmethod
    def _is_due(ticks: int) -> bool:
        return ticks < RESEND_TICKS or ticks % RESEND_TICKS == 0

    async def _rescue(self, id: str, ticks: int) -> None:
        sessions, resend = self._sessions, ticks == RESEND_TICKS
        try:
            log = await sessions.host.logs.open(id)
            sessions.review(log)
            if id not in sessions.active and id not in sessions.outbox.pending:
                return
            if ticks < RESEND_TICKS and log.tree.events and log.tree.start.parent and not log.tree.spent.steps:
                return  # its parent is about to start it, as a child
            workflow, seq = current(log).workflow_id, log.tree.seq
            if resend:
                await sessions.workflows.unstick(workflow)
            in_flight = await sessions.workflows.activities_in_flight(workflow)
            seen_before, self._in_flight[id] = self._in_flight.get(id, []), in_flight or []
            if log.tree.seq == seq and not sessions.host.running.of(id):
                for activity in in_flight or []:
                    if resend or activity in seen_before:  # at first sight it may only be on its way
                        await sessions.workflows.retry_now(workflow, activity)
            if in_flight is None or (resend and sessions.outbox.of(id)):
                await sessions.revive(log)
            await self._offer_keys(log)
        except Exception:
            logging.getLogger(__name__).exception("Could not check on session %s", id)

    async def _offer_keys(self, log: SessionLog) -> None:
        turn, changes = log.tree.turn, self._sessions.environments.changes
        if turn and turn.retry and turn.retry.at is None and self._keys_tried.get(log.session) != changes:
            self._keys_tried[log.session] = changes
            wake = Wake(id=stable_id(log.session, log.tree.seq, "wake"), session=log.session, seq=log.tree.seq)
            await self._sessions.send(log, wake)
