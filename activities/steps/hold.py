"""Holds back the unfinished work of a home that was copied or restored: the original may have done it since."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from vamp.records.origin import Origin, claim
from vamp.settings.disk import is_full
from vamp.settings.home import Home

RENEW_SECONDS = 5


class Hold:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.held: dict[str, str] = {}
        self._released, self._outdated = asyncio.Event(), asyncio.Event()
        self._found_copy, self._saving = False, threading.Lock()

    def begin(self, unfinished: Callable[[], dict[str, str]]) -> None:
        """Before the worker takes any step."""
        self._found_copy, self.held = Origin.read(self._home)
        if self._found_copy:
            self.held = unfinished()
        self._save()

    async def wait(self, id: str) -> None:
        while id in self.held:
            await self._released.wait()

    def release(self, id: str) -> None:
        """With its parents and sub-agents."""
        self.drop({other for other, family in self.held.items() if family == self.held.get(id)})

    def drop(self, ids: set[str]) -> None:
        if ids & self.held.keys():
            self.held = {id: family for id, family in self.held.items() if id not in ids}
            self.note_progress()
            self._save()
            self._released.set()
            self._released.clear()

    def note_progress(self) -> None:
        """Every backup so far is now behind this home."""
        self._outdated.set()

    async def keep_recorded(self) -> None:
        while await self._outdated.wait():
            self._outdated.clear()
            await asyncio.to_thread(self._save)
            await asyncio.sleep(RENEW_SECONDS)

    def _save(self) -> None:
        """A home that is restored under a running service stays a copy, for the next one to find."""
        with self._saving, suppress(OSError):
            if not is_full(self._home) and (self._found_copy or not Origin.read(self._home).is_copy):
                claim(self._home, self.held)
                self._found_copy = False
