"""What the hosts of a cluster tell each other."""

from datetime import datetime
from typing import Any

from vamp.protocol.base import Model
from vamp.protocol.listings import Summary

RELAY = "Request"  # the workflow that carries a `Pull`
SERVE = "serve"  # its activity


class Identity(Model):
    """A home, as the cluster knows it. Its queues go by the id, so that it can take another name."""

    id: str
    name: str
    folders: list[str] = []  # where other machines may start sessions

    @property
    def task_queue(self) -> str:
        return f"vamp-{self.id}"

    @property
    def request_queue(self) -> str:
        return f"vamp-{self.id}-requests"


class Card(Identity):
    """What a host leaves on the cluster, for the times when it is away."""

    machine: str = ""
    sessions: list[Summary] = []


class Pull(Model):
    """Asks a host for the next piece of its answer to a request. The first pull brings the request."""

    host: str
    call: str
    sent: datetime
    request: dict[str, Any] | None = None
    after: str | None = None  # the workflow of an earlier request, which was left for the host and goes first
    offset: int = 0


class Piece(Model):
    """Some of the lines that the host would have written to a client of its own."""

    call: str
    offset: int
    text: str = ""
    last: bool = False
    lost: bool = False  # the host has restarted since the first pull
