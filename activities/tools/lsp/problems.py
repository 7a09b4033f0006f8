"""Errors and warnings, and how the model reads them."""

from collections.abc import Mapping
from typing import NamedTuple

MOST_SHOWN = 50
LONGEST_MESSAGE = 500
ERROR, WARNING = 1, 2


class Problem(NamedTuple):
    line: int  # from 1
    severity: int
    message: str


def listed(files: Mapping[str, list[Problem]]) -> list[str]:
    """Errors come first, so that no warning pushes one out."""
    found = sorted(((name, each) for name in files for each in files[name]), key=lambda pair: pair[1].severity)
    lines = [
        f"{name}:{line}: {'error' if severity == ERROR else 'warning'}: {' '.join(message[:LONGEST_MESSAGE].split())}"
        for name, (line, severity, message) in found[:MOST_SHOWN]
    ]
    return lines + [f"({len(found) - MOST_SHOWN:,} more)"] * (len(found) > MOST_SHOWN)
