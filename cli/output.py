"""Printing for one-shot commands. It loads no Rich, and lets no escape code through."""

import json
import sys

from vamp.cli.render.text import clean
from vamp.protocol.errors import explain


def say(text: str) -> None:
    """A result, on stdout."""
    print(clean(text))


def tell(text: str) -> None:
    """Progress, a hint or an error, on stderr."""
    print(clean(text), file=sys.stderr)


def describe_error(error: Exception) -> str:
    return clean(explain(error))


def say_json(value: object) -> None:
    print(json.dumps(value))  # ASCII only, so it holds no control character either
