"""The ids that a shell completes."""

from vamp.cli.render.text import line
from vamp.client import Client

MOST_COMPLETIONS = 30


def complete_session(incomplete: str) -> list[tuple[str, str]]:
    matches = [row for row in Client().stored.sessions() if row["id"].startswith(incomplete)]
    return [(row["id"], _hint(row["preview"])) for row in matches[:MOST_COMPLETIONS]]


def complete_approval(incomplete: str) -> list[tuple[str, str]]:
    return [
        (row["id"], _hint(row["summary"])) for row in Client().stored.approvals() if row["id"].startswith(incomplete)
    ]


def _hint(text: str) -> str:
    """Some shells evaluate a completion's description, so only harmless characters stay."""
    return "".join(each if each.isalnum() or each in ".,-/_" else " " for each in line(text, 60))
