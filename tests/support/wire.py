"""Speaks to the socket in plain JSON, so that a test can also send what the typed client would not."""

import os

from vamp.client import new_id
from vamp.client.exchange import Exchange


class Service:
    def __init__(self, home):
        self.home = home

    def call(self, op, **fields):
        return next(line["value"] for line in self.stream(op, **fields) if line["kind"] == "result")

    def follow(self, session, after=0):
        return self.stream("follow", session=session, after=after)

    def stream(self, op, **fields):
        return Exchange(
            self.home, {"op": op, "id": new_id(), "cwd": os.getcwd(), "env": {**os.environ}} | fields
        ).lines()
