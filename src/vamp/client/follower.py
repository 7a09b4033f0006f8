"""Follows a session on a thread, for an interface that must not block."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from vamp.client.exchange import Exchange
from vamp.protocol.errors import Exit, VampError, explain

if TYPE_CHECKING:
    from vamp.protocol.live import Update


class Follower:
    """Hands `receive` each update. If the service gives up, the last is `Lost`."""

    def __init__(self, updates: Exchange, receive: Callable[[Update], None]) -> None:
        self._updates, self._receive = updates, receive
        self._following = False

    def start(self) -> None:
        """Does nothing while it follows. After `Lost`, it picks up where it was."""
        if not self._following:
            self._following = True
            threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        self._updates.close()

    def _run(self) -> None:
        from vamp.protocol.live import Lost

        try:
            for update in self._updates:
                self._receive(update)
        except Exception as error:  # whoever waits for the next update must hear that none will come
            self._following = False
            if not self._updates.closed:
                status = error.status if isinstance(error, VampError) else Exit.FAILED
                self._receive(Lost(message=explain(error), status=status))
