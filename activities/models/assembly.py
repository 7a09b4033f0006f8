"""Puts a reply together from its pieces."""

import json
from dataclasses import dataclass, field
from typing import Any

from vamp.activities.models.inputs import Json
from vamp.protocol.parts import ToolCall

DEEPEST_ARGUMENTS = 50
_STREAMED_TEXT = ("thinking", "text", "summary", "signature", "data")


@dataclass
class PartialCall:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    provider_fields: Json = field(default_factory=dict)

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
    """Takes the deltas of a stream, or a whole message as one delta."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[PartialCall] = field(default_factory=list)
    returned: Json = field(default_factory=dict)  # fields of the message that its model wants back
    finish: str | None = None
    usage: Any = None

    @property
    def begun(self) -> bool:
        return bool(self.text or self.reasoning or self.calls)

    def add(self, delta: Any) -> tuple[str, str]:
        """Returns the new reasoning and the new text."""
        fields = vars(delta) | (delta.model_extra or {})
        reasoning, text = fields.get("reasoning_content") or "", fields.get("content") or ""
        if reasoning:
            self.reasoning.append(reasoning)
        if text:
            self.text.append(text)
        for call in fields.get("tool_calls") or ():
            self._add_call(call)
        specific = fields.get("provider_specific_fields") or {}
        for name in ("thinking_blocks", "reasoning_details", "reasoning_items"):
            for block in fields.get(name) or specific.get(name) or ():
                _add_block(self.returned.setdefault(name, []), dict(block))
        for name in ("thought_signatures", "openai_responses_replay"):
            if specific.get(name):
                self.returned.setdefault("provider_specific_fields", {})[name] = specific[name]
        return reasoning, text

    def _add_call(self, piece: Any) -> None:
        index, function = getattr(piece, "index", None), piece.function
        id = (piece.id or "").partition("__thought__")[0]  # LiteLLM tucks a copy of Gemini's signature in there
        call = next((call for call in reversed(self.calls) if call.index == index), None)
        # Some servers number every call 0, so a new id with a name starts a new call too.
        if call is None or index is None or (id and call.id and id != call.id and function.name):
            self.calls.append(call := PartialCall(index))
        call.id, call.name = call.id or id, call.name or function.name or ""
        call.arguments.append(function.arguments or "")
        for name in ("provider_specific_fields", "extra_content"):
            if value := getattr(piece, name, None):
                call.provider_fields[name] = value


def _add_block(blocks: list[Json], piece: Json) -> None:
    """A block of reasoning arrives in pieces, its signature last. One that is encrypted arrives whole."""
    last = blocks[-1] if blocks else {}
    same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
    closed = last.get("signature") and (piece.get("thinking") or piece.get("text"))
    if not same or closed or piece.get("type") not in ("thinking", "reasoning.text", "reasoning.summary"):
        blocks.append(piece)
    else:
        for key, value in piece.items():
            last[key] = (last.get(key) or "") + (value or "") if key in _STREAMED_TEXT else last.get(key, value)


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
