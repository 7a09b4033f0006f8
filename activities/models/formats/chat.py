"""Chat completions, which LiteLLM translates for each provider that has another format."""

import re
from collections.abc import AsyncIterator, Callable
from typing import Any

from vamp.activities.models import wording
from vamp.activities.models.assembly import Assembly, PartialCall, Tokens, storable
from vamp.activities.models.formats.format import Format, Prompt, Said, Step, cache_marker, cache_points, legal_name
from vamp.activities.models.inputs import Json
from vamp.activities.models.library import litellm
from vamp.protocol import events as e
from vamp.protocol.parts import ToolCall
from vamp.settings.models.catalogue import look_up

_STREAMED_TEXT = ("thinking", "text", "summary", "signature", "data")


class Chat(Format):
    name = "chat"

    def step(self, step: Step) -> list[Json]:
        said = list(map(_user, step.said))
        if step.reply is None:
            return said
        results = [
            {"role": "tool", "tool_call_id": self.call_id(step.reply, result.call), "content": result.said.text}
            for result in step.results
        ]
        if pictures := tuple(picture for result in step.results for picture in result.said.pictures):
            said.insert(0, _user(Said(wording.reminder("The images from these calls:"), pictures)))  # few take them
        if results and said and self.family.strict_turns:
            said.insert(0, {"role": "assistant", "content": "I have the results."})
        return [self._assistant(step.reply, step.stale), *results, *said]

    def request(self, prompt: Prompt, settings: Json) -> Json:
        messages = [*([{"role": "system", "content": prompt.system}] if prompt.system else []), *prompt.messages]
        if self.family.marks_cache and prompt.cache_key:
            for at in {0, *cache_points(messages)}:
                messages[at] = _marked(messages[at], cache_marker(prompt))
        request = settings | {"messages": messages}
        if prompt.tools:
            request["tools"] = [{"type": "function", "function": tool} for tool in prompt.tools]
        if settings.get("stream"):
            request.setdefault("stream_options", {"include_usage": True})
        entry = look_up(self.model)
        asked = [name for name in ("reasoning_effort", "thinking") if name in settings]
        if asked and not entry and not re.search("claude|gemini|^ollama", self.model):  # else LiteLLM translates them
            request["allowed_openai_params"] = [*settings.get("allowed_openai_params", ()), *asked]
        if self.family.shows_thoughts_on_request and self.family.thinks != "never" and not asked:
            request.setdefault("thinkingConfig", {"includeThoughts": True})
        if self.model.startswith("bedrock/") and "claude" in self.model and "max_completion_tokens" not in settings:
            request.setdefault("max_tokens", (entry and entry.output_limit) or self.family.output_limit)  # or 4,096
        return request

    async def read(self, request: Json, reply: Assembly) -> AsyncIterator[None]:
        response = await litellm().acompletion(**request)
        if not request.get("stream"):
            _take(reply, response, "message")
            return
        async for chunk in response:
            _take(reply, chunk, "delta")
            yield
            if response.sent_stream_usage:  # the last: asked for more, LiteLLM would put the reply together again
                break
        if not (reply.begun or response.finish_evidence.by_choice or response.finish_evidence.unindexed):
            reply.finish = None  # LiteLLM made it up

    def own_form(self, reply: Assembly, calls: list[ToolCall]) -> Json:
        # Anthropic refuses a thinking block without its signature, and one with its place in the stream.
        blocks = [
            {name: value for name, value in block.items() if name != "index"}
            for block in reply.fields.get("thinking_blocks", ())
            if block.get("signature") or block.get("data")
        ]
        own = {
            "message": {name: value for name, value in (reply.fields | {"thinking_blocks": blocks}).items() if value},
            "calls": {call.id: piece.fields for call, piece in zip(calls, reply.calls, strict=True) if piece.fields},
        }
        return dict(storable({name: value for name, value in own.items() if value}))

    def _assistant(self, reply: e.AssistantMessage, stale: bool) -> Json:
        is_own = reply.model == self.model and not stale
        own = reply.provider_data if is_own else {}
        text = reply.content if reply.content.strip() else None if reply.tool_calls else wording.EMPTY
        message: Json = {"role": "assistant", "content": text, **own.get("message", {})}
        if reply.tool_calls:
            message["tool_calls"] = [
                {
                    "id": self.call_id(reply, call),
                    "type": "function",
                    "function": {"name": legal_name(call.name), "arguments": wording.arguments_of(call)},
                    **own.get("calls", {}).get(call.id, {}),
                }
                for call in reply.tool_calls
            ]
        wanted = self.family.reasoning_back
        if wanted != "none" and not ("reasoning_details" in message or "thinking_blocks" in message):
            if is_own and reply.reasoning_content:
                message["reasoning_content"] = reply.reasoning_content
            elif wanted == "all" and reply.tool_calls:
                message["reasoning_content"] = " "
        return message


def _user(said: Said) -> Json:
    images = [{"type": "image_url", "image_url": {"url": picture.url}} for picture in said.pictures]
    return {"role": "user", "content": [{"type": "text", "text": said.text}, *images] if images else said.text}


def _marked(message: Json, marker: Json) -> Json:
    if isinstance(parts := message["content"], list):
        return message | {"content": [*parts[:-1], parts[-1] | marker]}
    return message | marker


def _take(reply: Assembly, response: Any, part: str) -> None:
    """A chunk of a stream, or a whole response."""
    if (usage := getattr(response, "usage", None)) and usage.prompt_tokens:
        reply.tokens = _tokens(usage)
    reply.tier = getattr(response, "service_tier", None) or reply.tier
    for choice in response.choices[:1]:
        reply.finish = choice.finish_reason or reply.finish
        delta = getattr(choice, part)
        fields = vars(delta) | (delta.model_extra or {})
        reply.think(fields.get("reasoning_content") or "")
        _add_content(reply.say, reply.think, fields.get("content") or "")
        for call in fields.get("tool_calls") or ():
            _add_call(reply, call)
        specific = fields.get("provider_specific_fields") or {}
        for name in ("thinking_blocks", "reasoning_details", "reasoning_items"):
            for block in fields.get(name) or specific.get(name) or ():
                _add_block(reply.fields.setdefault(name, []), dict(block))
        for name in ("thought_signatures", "openai_responses_replay"):
            if specific.get(name):
                reply.fields.setdefault("provider_specific_fields", {})[name] = specific[name]


def _add_content(say: Callable[[str], None], think: Callable[[str], None], content: str | list[Json]) -> None:
    """Mistral's reasoning models stream a list of parts, which LiteLLM reads only under Mistral's own name."""
    if isinstance(content, str):
        return say(content)
    for part in content:
        _add_content(think, think, part.get("thinking") or "")
        say(part.get("text") or "")


def _tokens(usage: Any) -> Tokens:
    details = usage.prompt_tokens_details
    written = getattr(details, "cache_write_tokens", None) or getattr(details, "cache_creation_tokens", None) or 0
    lives = getattr(details, "cache_creation_token_details", None)
    return Tokens(
        input=usage.prompt_tokens,
        output=usage.completion_tokens or 0,
        cached=getattr(details, "cached_tokens", None) or 0,
        written=written,
        written_for_1h=getattr(lives, "ephemeral_1h_input_tokens", None) or 0,
        written_for_12h=getattr(lives, "ephemeral_12h_input_tokens", None) or 0,
        charged=getattr(usage, "cost", None),
    )


def _add_call(reply: Assembly, piece: Any) -> None:
    index, function = getattr(piece, "index", None), piece.function
    id = (piece.id or "").partition("__thought__")[0]  # LiteLLM tucks a copy of Gemini's signature in there
    call = next((call for call in reversed(reply.calls) if call.index == index), None)
    # Some servers number every call 0, so a new id with a name starts a new call too.
    if call is None or index is None or (id and call.id and id != call.id and function.name):
        reply.calls.append(call := PartialCall(index))
    call.id, call.name = call.id or id, call.name or function.name or ""
    reply.extend(call, function.arguments or "")
    for name in ("provider_specific_fields", "extra_content"):
        if value := getattr(piece, name, None):
            call.fields[name] = value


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
