"""Untyped requests, for the tests and benchmarks that have yet to move to `vamp.client`."""

import os
from collections.abc import Iterator
from typing import Any

from vamp.client import new_id
from vamp.client.exchange import Exchange
from vamp.settings.home import Home

__all__ = ["Service", "new_id"]


class Service:
    def __init__(self, home: Home) -> None:
        self.home = home

    def call(self, op: str, **fields: Any) -> Any:
        return next(line["value"] for line in self.stream(op, **fields) if line["kind"] == "result")

    def follow(self, session: str, after: int = 0) -> Iterator[dict[str, Any]]:
        return self.stream("follow", session=session, after=after)

    def stream(self, op: str, **fields: Any) -> Iterator[dict[str, Any]]:
        return Exchange(
            self.home, {"op": op, "id": new_id(), "cwd": os.getcwd(), "env": {**os.environ}} | fields
        ).lines()
