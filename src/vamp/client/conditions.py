"""What is wrong with a home for as long as it lasts. A client says each once, however many requests meet it."""

from collections.abc import Iterator
from typing import Any

from vamp.records.origin import ON_HOLD
from vamp.settings.disk import DISK_FULL, is_full
from vamp.settings.home import Home


class Conditions:
    def __init__(self, home: Home) -> None:
        self._home, self._was_full = home, False
        self._told: set[str] = set()

    def news(self) -> Iterator[dict[str, Any]]:
        """As lines of the service's answer."""
        full = is_full(self._home)
        if full and self.is_first(DISK_FULL):
            yield {"kind": "notice", "text": DISK_FULL}
        elif self._was_full and not full:
            self._told.discard(DISK_FULL)
        self._was_full = full

    def is_news(self, line: dict[str, Any]) -> bool:
        return line["kind"] != "notice" or line["text"] not in (DISK_FULL, ON_HOLD) or self.is_first(line["text"])

    def is_first(self, text: str) -> bool:
        first = text not in self._told
        self._told.add(text)
        return first
