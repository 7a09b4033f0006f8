"""Writes a session's files: the JSONL log, `.head` and its entry in the index."""

import os
from contextlib import suppress

from vamp.protocol.events import Event
from vamp.protocol.tree import Tree
from vamp.protocol.views import summary_of
from vamp.records.sessions import write_summary
from vamp.settings.home import Home, private_dir, write_private


def encode(events: list[Event]) -> bytes:
    return b"".join(event.model_dump_json().encode() + b"\n" for event in events)


class Exporter:
    def __init__(self, home: Home, session: str, size: int) -> None:
        self._file = home.session_file(session)
        self._head = self._file.with_suffix(".head")
        self._home, self._size = home, size
        self._left = self._stamp()

    def append(self, tree: Tree, events: list[Event]) -> None:
        """Adds all of `events` or none. `tree` holds the earlier ones, in case the file has been tampered with."""
        self.mend(tree)
        lines = encode(events)
        with open(self._file, "ab", buffering=0) as file:
            try:
                rest = memoryview(lines)
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError:
                file.truncate(self._size)
                raise
            finally:
                self._left = self._stamp()
        self._size += len(lines)

    def sync(self) -> None:
        with suppress(FileNotFoundError), open(self._file, "rb") as file:
            os.fsync(file.fileno())

    def mend(self, tree: Tree) -> None:
        if not (stamp := self._stamp()) or stamp != self._left or stamp[0] != self._size:
            self.rewrite(tree)

    def rewrite(self, tree: Tree) -> None:
        content = encode(tree.events)
        write_private(self._file, content, sync=bool(content))
        self._size, self._left = len(content), self._stamp()

    def write_head(self, tree: Tree) -> None:
        # In place: uuids have one length, and a rename costs a flush on some file systems.
        private_dir(self._head.parent)
        descriptor = os.open(self._head, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.ftruncate(descriptor, os.write(descriptor, tree.events[-1].uuid.encode()))
        finally:
            os.close(descriptor)

    def write_summary(self, tree: Tree) -> None:
        write_summary(self._home, self._size, summary_of(tree))

    def _stamp(self) -> tuple[int, int] | None:
        """A line may be damaged without a change of size."""
        with suppress(FileNotFoundError):
            status = self._file.stat()
            return status.st_size, status.st_mtime_ns
        return None
