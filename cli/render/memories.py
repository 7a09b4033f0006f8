"""Wording that `vamp memory` and `/memory` share."""

from collections.abc import Iterable

from vamp.client.memories import Memory

NONE_SAVED = "This project has no memories yet."
NONE_FOUND = "No memory matches."


def lines(memories: Iterable[Memory], before: str = "") -> str:
    return "\n".join(f"{before}{memory}" for memory in memories)
