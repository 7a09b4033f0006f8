"""Hands a session's updates to the clients that follow it."""

import asyncio
from collections.abc import Generator
from contextlib import contextmanager

from vamp.protocol.live import Live, Notice, Reasoning, Recorded, ReplyStarted, Text

MOST_QUEUED = 10_000


class Feed:
    def __init__(self) -> None:
        self._followers: set[asyncio.Queue[Live | Recorded]] = set()
        self._reply: list[Live] = []
        self._unseen: list[Notice] = []
        self._noticed: set[str] = set()

    def publish(self, update: Live | Recorded) -> None:
        match update:
            case Recorded():
                self._reply = []
            case ReplyStarted():
                self._reply = [update]
            case Text() | Reasoning():
                self._reply.append(update)
            case Notice() if not self._followers:
                self._unseen = [*self._unseen[-20:], update]
        for queue in self._followers:
            # A client that has stalled loses live output, never events.
            if isinstance(update, Recorded) or queue.qsize() < MOST_QUEUED:
                queue.put_nowait(update)

    def remind(self, text: str) -> None:
        """Of what holds for now. It is not kept for later followers, and a client shows it once."""
        if self._followers:
            self.publish(Notice(text=text))

    def notice_once(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            self.publish(Notice(text=text))

    def take_unseen(self) -> list[Notice]:
        """The notices that came while nobody followed."""
        unseen, self._unseen = self._unseen, []
        return unseen

    @contextmanager
    def follow(self) -> Generator[asyncio.Queue[Live | Recorded]]:
        queue: asyncio.Queue[Live | Recorded] = asyncio.Queue()
        for update in self._reply:
            queue.put_nowait(update)
        self._followers.add(queue)
        try:
            yield queue
        finally:
            self._followers.remove(queue)
