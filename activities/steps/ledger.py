"""What the worker knows of batches and schedules."""

import asyncio
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from vamp.protocol.batches import Batch
from vamp.records.batches import read_batches, read_schedules
from vamp.settings.home import Home

KEPT = 20  # settled races, and as many runs of each schedule


class Ledger:
    def __init__(self, home: Home) -> None:
        self.batches, self.schedules = read_batches(home), read_schedules(home)
        self.in_flight: Counter[str] = Counter()  # activities, by batch
        self.sizes: dict[str, tuple[int, tuple[int, int, int]]] = {}  # of each attempt's diff, as of which event
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._changed = asyncio.Event()

    def lock(self, id: str) -> asyncio.Lock:
        return self._locks.setdefault(id, asyncio.Lock())

    def unfinished(self) -> list[Batch]:
        return [batch for batch in self.batches.all() if not batch.ended]

    def save(self, batch: Batch) -> None:
        self.batches.save(batch)
        self._changed.set()
        self._changed.clear()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._changed.wait()

    def end(self, batch: Batch) -> None:
        batch.ended = datetime.now(UTC)
        self.save(batch)
        alike = [each for each in self.batches.all() if each.schedule == batch.schedule and each.settled and each.ended]
        for old in sorted(alike, key=lambda each: each.ended or each.created)[:-KEPT]:
            self.batches.remove(old.id)
