"""Users' shell environments, keys and all. They live in memory only: here, and in the supervisor."""

import json
import socket
from collections.abc import Mapping
from contextlib import suppress

ANY_SESSION = ""


class Environments:
    def __init__(self, known: dict[str, dict[str, str]], supervisor: socket.socket) -> None:
        self.known = known
        self.changes = 0
        self._supervisor = supervisor

    def of(self, session: str) -> dict[str, str]:
        """A session whose own is lost, as after a reboot, has what the commands since then have brought."""
        return self.known.get(session) or self.known.get(ANY_SESSION, {})

    def set(self, session: str, env: Mapping[str, str]) -> None:
        if self.known.get(session, {}) != env:
            self.known[session] = dict(env)
            if not env:
                del self.known[session]
            self.changes += 1
            with suppress(OSError):  # the supervisor is dead, and the next client takes these over
                self._supervisor.sendall(json.dumps([session, dict(env)]).encode() + b"\n")

    def offer(self, env: Mapping[str, str]) -> None:
        self.set(ANY_SESSION, self.of(ANY_SESSION) | dict(env))
