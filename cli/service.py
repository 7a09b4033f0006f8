"""The client's end of the socket. It is on the path to every first request, so it imports little."""

import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from vamp.protocol.errors import Exit, VampError
from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles, release

RECONNECTING = {"kind": "reconnecting"}
MOST_RECONNECTS = 20  # in a row, with no answer
RECONNECT_SECONDS = 0.05


class Service:
    """Sends the requests of `vamp.protocol.requests`, as plain values. It starts the service where none runs."""

    def __init__(self, home: Home | None = None) -> None:
        self.home = home or Home()
        self.files = ServiceFiles(self.home)

    def call(self, op: str, **fields: Any) -> Any:
        """The request's result."""
        return next(line["value"] for line in self.stream(op, **fields) if line["kind"] == "result")

    def follow(self, session: str, after: int = 0) -> Iterator[dict[str, Any]]:
        """A session's updates (`vamp.protocol.live`), each event once, and `RECONNECTING` if the service dies."""
        return self.stream("follow", session=session, after=after)

    def stream(self, op: str, **fields: Any) -> Iterator[dict[str, Any]]:
        request = new_request(op, **fields)
        failures = 0
        while failures < MOST_RECONNECTS:
            try:
                with self.connect() as connection:
                    connection.sendall(encode(request))
                    for raw in connection.makefile("rb"):
                        if not raw.endswith(b"\n"):
                            break
                        failures = 0
                        yield (line := take(request, raw))
                        if line["kind"] == "result":
                            return
            except ConnectionError:
                pass
            failures += 1
            self.files.raise_if_given_up()
            yield RECONNECTING
            time.sleep(RECONNECT_SECONDS)
        raise VampError("The service keeps failing. `vamp service logs` says why.")

    def connect(self) -> socket.socket:
        if connection := self.dial_current():
            return connection
        from vamp.cli.launch import launch

        return launch(self)

    def dial_current(self) -> socket.socket | None:
        """Connects if a whole service runs, and is no older than this client."""
        with suppress(ConnectionError):
            if self.files.supervised() and self.files.read().get("release", []) >= release():
                return self.dial()
        return None

    def dial(self) -> socket.socket:
        """Connects to a service that runs already. The supervisor holds the socket open while a worker starts."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            with self.files.socket_address() as address:
                connection.connect(address)
        except OSError as error:
            connection.close()
            raise ConnectionError(error) from error
        return connection


def new_request(op: str, **fields: Any) -> dict[str, Any]:
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        raise VampError("The current folder no longer exists. Change to one that does.", Exit.USAGE) from None
    return {"op": op, "id": new_id(), "cwd": cwd, "env": dict(os.environ)} | fields


def new_id() -> str:
    from uuid import uuid7

    return str(uuid7())


def encode(request: dict[str, Any]) -> bytes:
    # Arguments and variables may hold bytes that are not UTF-8.
    return json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n"


def take(request: dict[str, Any], raw: bytes) -> dict[str, Any]:
    """Decodes a line of the answer, and notes in `request` where to pick up if the connection breaks."""
    line: dict[str, Any] = json.loads(raw)
    if line["kind"] == "error":
        raise VampError(line["message"], Exit(line["status"]))
    if line["kind"] == "event" and line["event"]["sessionId"].startswith(request.get("session", "")):
        request["after"] = line["event"]["seq"]
    return line
