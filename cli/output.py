"""Printing for one-shot commands. It loads no Rich, and lets no escape code through."""

import json
import sys

from vamp.cli.render.text import clean
from vamp.protocol.errors import VampError


def say(text: str) -> None:
    """A result, on stdout."""
    print(clean(text))


def tell(text: str) -> None:
    """Progress, a hint or an error, on stderr."""
    print(clean(text), file=sys.stderr)


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return clean(f"{error.filename}: {error.strerror}.")
    if isinstance(error, VampError | OSError):
        return clean(str(error))
    return clean(f"This is a fault in vamp, which `vamp bug` can report: {error!r}")


def say_json(value: object) -> None:
    print(json.dumps(value))  # ASCII only, so it holds no control character either
