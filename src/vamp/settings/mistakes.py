"""Puts a mistake in a settings file into one line: where it is, what it is, and what was likely meant."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from vamp.protocol.errors import UsageError

Keys = Sequence[str | int]

SECRET = r"\bsk-[\w-]+|(?=[A-Za-z]{0,64}\d)[A-Za-z\d]{16,}[\w-]*"
PLAIN_WORDS = {
    "missing": "is missing",
    "model_type": "should hold keys and values",
    "dict_type": "should hold keys and values",
    "list_type": "should be a list",
    "string_type": "should be text, in quotes",
}


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def error_at(path: Path, line: int | None, problem: str, keys: Keys = ()) -> UsageError:
    place = f"{path}, line {line}" if line else str(path)
    key = "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in keys).removeprefix(".")
    # A missing space or quote turns a pasted secret into a key or into part of a parser's message.
    text = re.sub(SECRET, "***", f"`{key[:200]}` {problem}" if key else problem)
    return UsageError(printable(f"{place}: {text}"))


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest choice, or else with all of them."""
    choices = list(choices)
    if near := get_close_matches(word[:100].lower(), choices, n=1):
        return f"Did you mean `{near[0]}`?"
    return f"Use one of: {', '.join(choices)}." if choices else ""


def explain(error: ValidationError, model: type[BaseModel]) -> tuple[Keys, str]:
    """The first fault's place and words. A misspelled key comes first, since it also makes another go missing."""
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = [key for key in fault["loc"] if key != "[key]"]
    match fault["type"]:
        case "extra_forbidden":
            return keys, f"is not a known key. {suggestion(str(keys[-1]), _known_keys(model, keys[:-1]))}"
        case "literal_error":
            choices = re.findall(r"'(.*?)'", fault["ctx"]["expected"])
            return keys, f"has an unknown value. {suggestion(str(fault['input']), choices)}"
    words = PLAIN_WORDS.get(fault["type"]) or re.sub(r"^(Value error,|\w+(?= should)) ", "", fault["msg"])
    return keys, (words if keys or not words.startswith("should") else f"the file {words}").rstrip(".") + "."


def _known_keys(kind: Any, keys: Keys) -> list[str]:
    if get_origin(kind) in (dict, list):
        return _known_keys(get_args(kind)[-1], keys[1:])
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return [key for each in get_args(kind) for key in _known_keys(each, keys)]
    fields = {}
    for name, field in kind.model_fields.items():
        for alias in getattr(field.validation_alias, "choices", [field.validation_alias or name]):
            fields[str(alias)] = field.annotation
    return _known_keys(fields.get(str(keys[0])), keys[1:]) if keys else list(fields)
