"""What the gateway knows of one command, and the file in which it notes where the command went."""

import json
import os
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vamp.activities.base.hosts import Grant

MOST_NOTES = 200

Note = tuple[str, ...]  # what happened, then the hosts or the error


@dataclass
class Visit:
    grant: Grant
    end: str  # the file that appears when the command has ended
    record: str
    entrance: list[socket.socket] = field(default_factory=list)  # its own port of the proxy
    running: bool = True  # as last seen
    _noted: set[Note] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def granted(self) -> Grant:
        """What it leaves running has only the hosts that are always allowed."""
        return self.grant if self.running and not os.path.lexists(self.end) else Grant()

    def note(self, *note: str) -> None:
        with self._lock, suppress(OSError):
            if note not in self._noted and len(self._noted) < MOST_NOTES:
                self._noted.add(note)
                with open(self.record, "a") as file:
                    print(json.dumps(note), file=file)


def read_notes(record: Path) -> list[Note]:
    try:
        return [tuple(json.loads(line)) for line in record.read_bytes().split(b"\n")[:-1]]
    except FileNotFoundError, ValueError:
        return []
