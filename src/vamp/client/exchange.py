"""One request and the lines of its answer, across any number of restarts of the service."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from vamp.client.conditions import Conditions
from vamp.client.wire import dial_current, encode
from vamp.protocol.errors import Exit, VampError
from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles

if TYPE_CHECKING:
    from vamp.protocol.live import Update

MOST_RECONNECTS = 20  # in a row, with no answer
RECONNECT_SECONDS = 0.05
SILENCE_SECONDS = 1
PIECE_BYTES = 2**18


class Exchange:
    """It starts the service where none runs. Read again, it picks up where it was, so each event comes once."""

    def __init__(self, home: Home, request: dict[str, Any], conditions: Conditions | None = None) -> None:
        self._conditions = conditions or Conditions(home)
        self._home, self._files, self._request = home, ServiceFiles(home), request
        self._connection: socket.socket | None = None
        self.closed = False

    def __iter__(self) -> Iterator[Update]:
        """Without those of a later release."""
        from vamp.protocol.live import KINDS

        return (KINDS[line["kind"]].model_validate(line) for line in self.lines() if line["kind"] in KINDS)

    def lines(self) -> Iterator[dict[str, Any]]:
        """Up to the result, or until it is closed."""
        failures = 0
        while not self.closed:
            with suppress(ConnectionError):
                for line in self._attempt():
                    failures = failures if line["kind"] == "notice" else 0
                    yield line
                    if line["kind"] == "result":
                        return
            if self.closed:
                return
            self._files.raise_if_given_up()
            if (failures := failures + 1) > MOST_RECONNECTS:
                raise VampError("The service keeps failing. `vamp service logs` says why.")
            yield {"kind": "reconnecting"}
            time.sleep(RECONNECT_SECONDS)

    def close(self) -> None:
        """From any thread. What the service was asked to do goes on."""
        self.closed = True
        if self._connection:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)

    def _attempt(self) -> Iterator[dict[str, Any]]:
        yield from self._conditions.news()
        if not (connection := dial_current(self._files)):
            from vamp.client.launch import launch

            connection = launch(self._home)
        self._connection = connection
        with connection:
            if not self.closed:
                connection.sendall(encode(self._request))
            for line in self._answer(connection):
                if self.closed:
                    return
                if line["kind"] == "error":
                    raise VampError(line["message"], Exit(line["status"]))
                if line["kind"] == "event" and line["event"]["sessionId"].startswith(self._request["session"]):
                    self._request["after"] = line["event"]["seq"]
                yield line

    def _answer(self, connection: socket.socket) -> Iterator[dict[str, Any]]:
        """A service with no room on its disk may be unable to say so."""
        connection.settimeout(SILENCE_SECONDS)
        rest = bytearray()
        while not self.closed:
            try:
                if not (piece := connection.recv(PIECE_BYTES)):
                    return
            except TimeoutError:
                yield from self._conditions.news()
                continue
            rest += piece
            if b"\n" in piece:
                *whole, rest = rest.split(b"\n")
                yield from filter(self._conditions.is_news, map(json.loads, whole))
