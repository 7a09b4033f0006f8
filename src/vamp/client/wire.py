"""The client's end of the socket."""

import json
import socket
from contextlib import suppress
from typing import Any

from vamp.protocol.requests import Request
from vamp.settings.service.files import ServiceFiles, release


def dial_current(files: ServiceFiles) -> socket.socket | None:
    """Connects if a whole service runs, and is no older than this client."""
    with suppress(ConnectionError):
        if files.supervised() and files.read().get("release", []) >= release():
            return dial(files)
    return None


def dial(files: ServiceFiles) -> socket.socket:
    """Connects to a service that runs already. The supervisor holds the socket open while a worker starts."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        with files.socket_address() as address:
            connection.connect(address)
    except OSError as error:
        connection.close()
        raise ConnectionError(error) from error
    return connection


def fields_of(request: Request) -> dict[str, Any]:
    return {"op": request.op} | vars(request)


def encode(fields: dict[str, Any]) -> bytes:
    # Arguments and variables may hold bytes that are not UTF-8.
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n"
