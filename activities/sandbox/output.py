"""Reads a command's output from the spool, in bounded pieces however much it printed."""

import codecs
from dataclasses import dataclass

from vamp.activities.sandbox.spool import Ticket

HEAD, TAIL = 8_000, 18_000  # bytes in an excerpt: with its notes, it stays under the cap on a tool's result
MOST_KEPT = 32_000_000
MOST_LIVE = 16_000


@dataclass(frozen=True)
class Excerpt:
    text: str
    truncated: bool
    end: int


class Printed:
    """The output as it is now. Offsets count every byte that the command printed, kept or not."""

    def __init__(self, ticket: Ticket) -> None:
        self._ticket = ticket
        self._parts = [("out", 0, ticket.size("out"))]
        self.size = self._parts[0][2]
        if ticket.has("new") or ticket.has("old"):
            dropped = ticket.read("dropped", 20).strip()
            self.size += int(dropped) if dropped.isdigit() else 0
            for kind in ("old", "new"):
                self._parts.append((kind, self.size, self.size + ticket.size(kind)))
                self.size = self._parts[-1][2]

    def between(self, start: int, end: int) -> bytes:
        return b"".join(
            self._ticket.read(kind, min(end, last) - max(start, first), max(start, first) - first)
            for kind, first, last in self._parts
            if max(start, first) < min(end, last)
        )

    def excerpt(self, start: int = 0) -> Excerpt:
        if self.size - start <= HEAD + TAIL:
            return Excerpt(_text(self.between(start, self.size)), False, self.size)
        head, tail = self.between(start, start + HEAD), self.between(self.size - TAIL, self.size)
        # Cut at line ends, unless the lines are so long that this would cost much.
        head = head[: head.rfind(b"\n", -500) + 1 or None]
        tail = tail[tail.find(b"\n", 0, 500) + 1 :]
        gap = _gap(self.size - start - len(head) - len(tail))
        return Excerpt(_text(head.removesuffix(b"\n") + gap + tail), True, self.size)

    def kept(self) -> bytes:
        pieces, position = [], 0
        for kind, first, last in self._parts:
            pieces += [_gap(first - position) if first > position else b"", self._ticket.read(kind, MOST_KEPT // 3)]
            position = last
        return b"".join(pieces)


class Tail:
    """What has been printed since the last look. It skips ahead rather than flood a screen."""

    def __init__(self, ticket: Ticket) -> None:
        self._ticket, self._position = ticket, 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def read(self) -> str:
        printed = Printed(self._ticket)
        start, self._position = max(self._position, printed.size - MOST_LIVE), printed.size
        return self._decoder.decode(printed.between(start, printed.size))


def _gap(size: int) -> bytes:
    return f"\n[{size:,} bytes left out]\n".encode()


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")
