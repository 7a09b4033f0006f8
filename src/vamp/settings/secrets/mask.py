"""Puts stars in the place of secrets."""

import re
from bisect import bisect_left
from collections.abc import Iterable

Secret = tuple[bytes, bytes]  # as printed, and with stars for its secret part

TELLING = 8  # bytes of a secret's start

_STARS = re.compile(rb"\*{3,}")
_LONG_LINE = re.compile(rb"(?m)^.{100,}?(?= \[\.\.\. [\w ]+\]$|$)")  # less ripgrep's note on what it left out


def starred(printed: str, part: str) -> Secret:
    whole, hidden = (each.encode(errors="surrogateescape") for each in (printed, part))
    before, _, after = whole.rpartition(hidden)
    return whole, before + b"*" * len(hidden) + after


class Mask:
    """Stars take the place of each byte, so that offsets into the output stay true."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        self._secrets = sorted(secrets, key=lambda secret: (-len(secret[0]), secret))
        self._in_order = sorted(text for text, _ in self._secrets)
        self.longest = max(map(len, self._in_order), default=0)

    def __call__(self, data: bytes) -> bytes:
        for text, starred in self._secrets:
            data = data.replace(text, starred)
        return data

    def text(self, text: str) -> str:
        """Tools cut long lines short, so such a line may end in the start of a secret."""
        if not self._secrets:
            return text
        data = self(text.encode(errors="replace"))
        if begun := [each for each in self._secrets if each[0][:TELLING] in data]:
            data = _LONG_LINE.sub(lambda line: _with_starred_end(line[0], begun), data)
        return data.decode(errors="replace")

    def writes_back(self, before: str, after: str) -> bool:
        """Whether an edit puts stars where a text has a secret, as one made from its masked form would."""
        old, new = before.encode(errors="replace"), after.encode(errors="replace")
        held = [(secret, stars) for secret, stars in self._secrets if secret in old]
        more_stars = bool(held) and len(_STARS.findall(new)) > len(_STARS.findall(old))
        return more_stars and any(
            new.count(secret) < old.count(secret) or new.count(stars) > old.count(stars) for secret, stars in held
        )

    def unfinished(self, data: bytes) -> int:
        """How many of the last bytes may yet turn out to start a secret."""
        for start in range(data.rfind(b"\n") + 1, len(data)):
            place = bisect_left(self._in_order, end := data[start:])
            if any(text.startswith(end) and text != end for text in self._in_order[place : place + 2]):
                return len(end)
        return 0


def _with_starred_end(line: bytes, secrets: list[Secret]) -> bytes:
    for text, stars in secrets:
        start = max(len(line) - len(text), 0) - 1
        while (start := line.find(text[:TELLING], start + 1)) >= 0:
            if text.startswith(line[start:]):
                return line[:start] + stars[: len(line) - start]
    return line
