"""Answers other hosts' requests with the routes that answer this host's own clients."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from temporalio import activity
from temporalio.client import WorkflowFailureError
from temporalio.service import RPCError

from vamp.protocol import live
from vamp.protocol.base import stable_id
from vamp.protocol.cluster import SERVE, Identity, Piece, Pull
from vamp.settings.home import write_private
from vamp.settings.service.cluster import cluster_folder
from vamp.worker.cluster.admission import LONGEST_WAIT, READS, admitted
from vamp.worker.routes.table import Connection, as_lines, dispatch, last_line
from vamp.worker.sessions import Sessions

LARGEST_PIECE = 400_000  # characters, of at most 4 bytes: Temporal refuses a payload of 2 MB
HOLD_SECONDS = 20  # for which a pull waits for news
GATHER_SECONDS = 0.05
ABANDONED_SECONDS = 60
TOKENS = (live.Text, live.Reasoning, live.ToolOutput)  # history is no place for them, and an event follows


class Outlet(Connection):
    """Keeps an answer until it is pulled. It closes when nobody has pulled for a while."""

    def __init__(self, sessions: Sessions) -> None:
        super().__init__(sessions)
        self.pulled = time.monotonic()
        self._text, self._start, self._ended = "", 0, False
        self._news = asyncio.Event()

    async def send(self, *updates: object) -> None:
        self.add(as_lines([update for update in updates if not isinstance(update, TOKENS)]))

    def add(self, lines: bytes, *, last: bool = False) -> None:
        self._text, self._ended = self._text + lines.decode(), last
        if lines:
            self._news.set()

    async def closed(self) -> None:
        while (left := self.pulled + ABANDONED_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(left)

    async def piece(self, pull: Pull) -> Piece:
        if not 0 <= pull.offset - self._start <= len(self._text):
            return Piece(call=pull.call, offset=pull.offset, lost=True)
        self.pulled = time.monotonic()
        self._text, self._start = self._text[pull.offset - self._start :], pull.offset
        if not (self._text or self._ended):
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), HOLD_SECONDS)
            await asyncio.sleep(0 if self._ended else GATHER_SECONDS)
        last = self._ended and len(self._text) <= LARGEST_PIECE
        return Piece(call=pull.call, offset=self._start, text=self._text[:LARGEST_PIECE], last=last)


class Desk:
    """It notes each request that changes something. One that comes again, from anybody, gets the same answer."""

    def __init__(self, host: Identity, sessions: Sessions) -> None:
        self._host, self._sessions = host, sessions
        self._outlets: dict[str, Outlet] = {}
        self._served = cluster_folder(sessions.home) / "served"
        for note in self._served.glob("*"):
            if time.time() - note.stat().st_mtime > 2 * LONGEST_WAIT.total_seconds():
                note.unlink()

    @activity.defn(name=SERVE)
    async def serve(self, pull: Pull | None) -> Piece | None:
        if pull is None or pull.host != self._host.id or datetime.now(UTC) - pull.sent > LONGEST_WAIT:
            return None  # unsealed, or copied from another host's history or from long ago
        if pull.request and pull.call not in self._outlets:
            self._outlets[pull.call] = Outlet(self._sessions)
            self._sessions.host.running.in_background(self._attend(pull, pull.request))
        outlet = self._outlets.get(pull.call)
        return await outlet.piece(pull) if outlet else Piece(call=pull.call, offset=pull.offset, lost=True)

    async def _attend(self, pull: Pull, request: dict[str, Any]) -> None:
        outlet, note = self._outlets[pull.call], self._served / stable_id(request["id"])
        try:
            if pull.after:
                with suppress(RPCError, WorkflowFailureError):
                    await self._sessions.workflows.client.get_workflow_handle(pull.after).result()
            if note.exists():
                ending = note.read_bytes()
            else:
                ending = as_lines([await last_line(self._answer(request, outlet))])
                if request["op"] not in READS:
                    write_private(note, ending, sync=True)
            outlet.add(ending, last=True)
            await outlet.closed()
        finally:
            del self._outlets[pull.call]

    async def _answer(self, request: dict[str, Any], outlet: Outlet) -> object:
        return await dispatch(await admitted(request, self._host, self._sessions), outlet)
