"""What tools have noted in their results, on the current branch."""

from vamp.activities.steps.session import Session
from vamp.protocol.events import ToolResult


def recall(session: Session, key: str) -> set[str]:
    """All the names that results list under `key` in `Details.notes`."""
    results = (event.data for event in session.events if isinstance(event.data, ToolResult))
    return {name for result in results for name in result.details.notes.get(key, ())}
