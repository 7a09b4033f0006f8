"""Follows a session on a thread."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from vamp.cli.output import describe_error
from vamp.cli.service import Service
from vamp.protocol.errors import Exit, VampError
from vamp.settings.home import Home


class Follower(Service):
    """Hands `receive` the lines of `Service.follow`. If the service gives up, the last has the kind `lost`."""

    def __init__(self, home: Home, session: str, after: int, receive: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(home)
        self._session, self._after, self._receive = session, after, receive
        self._connection: socket.socket | None = None
        self._following = self._closed = False

    def start(self) -> None:
        """Does nothing while it follows. After `lost`, it picks up where it was."""
        if not self._following:
            self._following = True
            threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        self._closed = True
        if self._connection:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)

    def dial(self) -> socket.socket:
        self._connection = super().dial()
        return self._connection

    def _run(self) -> None:
        try:
            for line in self.follow(self._session, self._after):
                if self._closed:
                    return
                if line["kind"] == "event" and line["event"]["sessionId"] == self._session:
                    self._after = line["event"]["seq"]
                self._receive(line)
        except Exception as error:  # whoever waits for the next line must hear that none will come
            self._following = False
            status = error.status if isinstance(error, VampError) else Exit.FAILED
            if not self._closed:
                self._receive({"kind": "lost", "message": describe_error(error), "status": int(status)})
