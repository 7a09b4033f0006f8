"""What tools have noted in their results, on the current branch."""

from collections.abc import Sequence

from vamp.protocol.events import Event, ToolResult


def recall(events: Sequence[Event], key: str) -> set[str]:
    """All the names that results list under `key` in `Details.notes`."""
    results = (event.data for event in events if isinstance(event.data, ToolResult))
    return {name for result in results for name in result.details.notes.get(key, ())}
