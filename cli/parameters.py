"""Declares parameters without Typer, whose import would be a third of the launch of `vamp run`."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args


class Option:
    """Takes what `typer.Option` takes."""

    def __init__(self, *names: str, **settings: Any) -> None:
        self.names, self.settings = names, settings


class Argument(Option):
    """Takes what `typer.Argument` takes."""


def read_plain(words: list[str], annotations: Mapping[str, Any]) -> dict[str, Any] | None:
    """The values of a line of switches and texts. None leaves any other line, and each mistake, to Typer."""
    known, values, rest = dict(_spellings(annotations)), dict[str, Any](), iter(words)
    for word in rest:
        spelling = word if word.startswith("-") else ""
        if spelling not in known:
            return None
        name, kind = known.pop(spelling)
        if kind is bool:
            values[name] = True
        elif (text := next(rest, None) if spelling else word) is not None and _takes(kind, text):
            values[name] = text
        else:
            return None
    return values


def _spellings(annotations: Mapping[str, Any]) -> Iterator[tuple[str, tuple[str, Any]]]:
    for name, annotation in annotations.items():
        match get_args(annotation):
            case (kind, Argument()):
                yield "", (name, kind)
            case (kind, Option(names=names)):
                yield from ((each, (name, kind)) for each in names or [f"--{name.replace('_', '-')}"])


def _takes(kind: Any, text: str) -> bool:
    """Of `str`, a `Literal`, and unions with either."""
    return kind in (str, text) or any(_takes(each, text) for each in get_args(kind))
