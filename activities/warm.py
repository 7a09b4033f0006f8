"""What the worker keeps between steps, for all sessions: sandboxes, servers, indexes."""

import logging
from typing import cast

from vamp.settings.home import Home


class Resource:
    """Made on first use, once in a worker."""

    def __init__(self, home: Home) -> None:
        self.home = home

    async def close(self) -> None:
        """The worker is leaving in good order. Another may follow it, and running commands must outlive both."""


class Warm:
    def __init__(self, home: Home, *ready: Resource) -> None:
        self._home = home
        self._made = {type(resource): resource for resource in ready}

    def __getitem__[R: Resource](self, kind: type[R]) -> R:
        if kind not in self._made:
            self._made[kind] = kind(self._home)
        return cast(R, self._made[kind])

    async def close(self) -> None:
        while self._made:
            try:
                await self._made.popitem()[1].close()
            except Exception:
                logging.getLogger(__name__).exception("A resource failed to close")
