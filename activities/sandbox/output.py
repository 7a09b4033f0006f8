"""Reads a command's output from the spool, in bounded pieces however much it printed."""

import codecs
from dataclasses import dataclass

from vamp.activities.sandbox.spool import Ticket
from vamp.settings.secrets.mask import Mask

HEAD, TAIL = 8_000, 18_000  # bytes in an excerpt: with its notes, it stays under the cap on a tool's result
MOST_KEPT = 32_000_000
MOST_LIVE = 16_000
WITHHELD = "[Stars stand for keys, or secrets of .env or a like file. Commands and files have the real values.]"


@dataclass(frozen=True)
class Excerpt:
    text: str
    truncated: bool
    end: int


class Printed:
    """The output as it is now, less secrets. Offsets count every byte that the command printed, kept or not."""

    def __init__(self, ticket: Ticket, mask: Mask) -> None:
        self._ticket, self._mask, self._withheld = ticket, mask, False
        growing = mask.longest and not ticket.outcome()
        self._parts = [("out", 0, ticket.size("out"))]
        self.size = self._parts[0][2]
        if ticket.has("new") or ticket.has("old"):
            dropped = ticket.read("dropped", 20).strip()
            self.size += int(dropped) if dropped.isdigit() else 0
            for kind in ("old", "new"):
                self._parts.append((kind, self.size, self.size + ticket.size(kind)))
                self.size = self._parts[-1][2]
        if growing:
            self.size -= mask.unfinished(self._raw(self.size - mask.longest, self.size))

    def between(self, start: int, end: int) -> bytes:
        """It looks past both ends, so that a cut uncovers no part of a secret."""
        before, raw = self._raw(start - self._mask.longest, start), self._raw(start, end)
        masked = self._mask(before + raw + self._raw(end, end + self._mask.longest))[len(before) :][: len(raw)]
        self._withheld |= masked != raw
        return masked

    def _raw(self, start: int, end: int) -> bytes:
        return b"".join(
            self._ticket.read(kind, min(end, last) - max(start, first), max(start, first) - first)
            for kind, first, last in self._parts
            if max(start, first) < min(end, last)
        )

    def excerpt(self, start: int = 0) -> Excerpt:
        if self.size - start <= HEAD + TAIL:
            return self._excerpt(self.between(start, self.size), truncated=False)
        head, tail = self.between(start, start + HEAD), self.between(self.size - TAIL, self.size)
        # Cut at line ends, unless the lines are so long that this would cost much.
        head = head[: head.rfind(b"\n", -500) + 1 or None]
        tail = tail[tail.find(b"\n", 0, 500) + 1 :]
        gap = _gap(self.size - start - len(head) - len(tail))
        return self._excerpt(head.removesuffix(b"\n") + gap + tail, truncated=True)

    def _excerpt(self, data: bytes, *, truncated: bool) -> Excerpt:
        text = _text(data).rstrip("\n") + f"\n{WITHHELD}\n" if self._withheld else _text(data)
        return Excerpt(text, truncated, self.size)

    def kept(self) -> bytes:
        pieces, position = [], 0
        for _, first, last in self._parts:
            end = min(last, first + MOST_KEPT // 3, self.size)
            pieces += [_gap(first - position) if first > position else b"", self.between(first, end)]
            position = last
        return b"".join(pieces)


class Tail:
    """What has been printed since the last look. It skips ahead rather than flood a screen."""

    def __init__(self, ticket: Ticket, mask: Mask) -> None:
        self._ticket, self._mask, self._position = ticket, mask, 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def read(self) -> str:
        printed = Printed(self._ticket, self._mask)
        start, self._position = max(self._position, printed.size - MOST_LIVE), printed.size
        return self._decoder.decode(printed.between(start, printed.size))


def _gap(size: int) -> bytes:
    return f"\n[{size:,} bytes left out]\n".encode()


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")
