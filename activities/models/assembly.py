"""Puts a reply together from its pieces."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from vamp.activities.models.inputs import Json
from vamp.protocol.live import Live, Reasoning, Text
from vamp.protocol.parts import ToolCall

DEEPEST_ARGUMENTS = 50


class StreamError(Exception):
    """What a provider said in place of the rest of a reply."""

    def __init__(self, body: Json) -> None:
        super().__init__(body.get("message") or body.get("type") or "an error")
        self.said = body


@dataclass(frozen=True)
class Tokens:
    input: int  # those read from the cache and written to it included
    output: int
    cached: int = 0
    written: int = 0
    written_for_1h: int = 0  # this and the next are part of `written`
    written_for_12h: int = 0
    charged: float | None = None  # USD, where the provider says


@dataclass
class PartialCall:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    fields: Json = field(default_factory=dict)  # that its model wants back

    def finished(self, id: str, cut_off: bool) -> ToolCall:
        text, name = "".join(self.arguments).strip(), whole_characters(self.name) or "unnamed"
        try:
            args = json.loads(text or ("" if cut_off else "{}"), strict=False, parse_constant=str)
            if isinstance(args, str):  # some models encode them twice
                args = json.loads(args, strict=False, parse_constant=str)
            if not isinstance(args, dict):
                raise ValueError("they must be one object")
            return ToolCall(id=id, name=name, args=storable(args))
        except (ValueError, RecursionError) as error:
            if cut_off:
                why = "The output limit cut this call off, so it did not run. Do the work in smaller calls."
            else:
                why = f"This call did not run: its arguments are not valid JSON ({error}). Send it again."
            return ToolCall(id=id, name=name, args={}, error=why)


@dataclass
class Assembly:
    """A reply so far, in any format."""

    show: Callable[[Live], None]
    before_showing: Callable[[], None] = lambda: None
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[PartialCall] = field(default_factory=list)
    size: int = 0  # characters of these three
    items: dict[int, Json] = field(default_factory=dict)  # the provider's own, by their place
    fields: Json = field(default_factory=dict)  # of a chat message, that its model wants back
    finish: str | None = None  # `stop`, `length`, `content_filter`, or the provider's word for a failure
    why: str = ""  # the provider's explanation
    tokens: Tokens | None = None
    tier: str | None = None
    second_try: bool = False  # the provider took the request only without its earlier reasoning

    @property
    def begun(self) -> bool:
        return bool(self.size or self.calls or self.items)

    def say(self, text: str) -> None:
        self._add(self.text, text, Text)

    def think(self, text: str) -> None:
        self._add(self.reasoning, text, Reasoning)

    def new_thought(self) -> None:
        if self.reasoning and self.reasoning[-1] != "\n\n":
            self.think("\n\n")

    def extend(self, call: PartialCall, arguments: str) -> None:
        call.arguments.append(arguments)
        self.size += len(arguments)

    def _add(self, pieces: list[str], text: str, kind: type[Text | Reasoning]) -> None:
        if text:
            pieces.append(text)
            self.size += len(text)
            self.before_showing()
            self.show(kind(text=whole_characters(text)))


def whole_characters(text: str) -> str:
    """Joins the halves of a character that arrived apart, and replaces a lone one: UTF-8 cannot hold it."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def storable(value: Any, depth: int = 0) -> Any:
    """JSON that every record and provider can hold."""
    if depth > DEEPEST_ARGUMENTS:
        raise ValueError(f"they nest more than {DEEPEST_ARGUMENTS} deep")
    match value:
        case str():
            return whole_characters(value)
        case dict():
            return {whole_characters(key): storable(each, depth + 1) for key, each in value.items()}
        case list() | tuple():
            return [storable(each, depth + 1) for each in value]
        case int() | float() if not abs(value) < 2**63:
            return str(value)
    return value
