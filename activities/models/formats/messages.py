"""Anthropic's Messages."""

import json
from collections.abc import AsyncIterator
from itertools import takewhile

from vamp.activities.models import wording
from vamp.activities.models.assembly import Assembly, PartialCall, StreamError, Tokens, storable
from vamp.activities.models.formats.format import Format, Prompt, Said, Step, cache_marker, cache_points, legal_name
from vamp.activities.models.inputs import Json
from vamp.activities.models.library import litellm
from vamp.protocol import events as e
from vamp.protocol.parts import ToolCall
from vamp.settings.models.catalogue import look_up

INLINE_TOOLS = "inline-tools-2026-09-15"
_THOUGHTS = ("thinking", "redacted_thinking")
_FINISHES = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "stop",
    "max_tokens": "length",
    "pause_turn": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


class Messages(Format):
    name = "messages"

    def step(self, step: Step) -> list[Json]:
        messages: list[Json] = []
        content: list[Json] = []
        if reply := step.reply:
            blocks = self._blocks(reply)
            messages.append({"role": "assistant", "content": _unthinking(blocks) if step.stale else blocks})
            content += [
                {
                    "type": "tool_result",
                    "tool_use_id": self.call_id(reply, result.call),
                    "content": _content(result.said) if result.said.pictures else result.said.text,
                    **({"is_error": True} if result.failed else {}),
                }
                for result in step.results
            ]
        content += [block for said in step.said for block in _content(said)]
        if content:
            messages.append({"role": "user", "content": content})
        if step.tools:
            additions = [{"type": "tool_definition", "definition": _tool(tool)} for tool in step.tools]
            messages.append(
                {"role": "system", "content": [{"type": "tool_addition", "tool": one} for one in additions]}
            )
        return messages

    def request(self, prompt: Prompt, settings: Json) -> Json:
        request, entry = _translated(settings, has_tools=bool(prompt.tools)), look_up(self.model)
        request.setdefault("max_tokens", (entry and entry.output_limit) or self.family.output_limit)
        if prompt.reads_only:
            request["max_tokens"] = 0
        request["messages"] = messages = list(prompt.messages)
        marker = cache_marker(prompt)
        if prompt.system:
            request["system"] = [{"type": "text", "text": prompt.system} | (marker if prompt.cache_key else {})]
        for at in cache_points(messages) if prompt.cache_key else ():
            *blocks, last = messages[at]["content"]
            messages[at] = messages[at] | {"content": [*blocks, last | marker]}
        if prompt.tools:
            request["tools"] = list(map(_tool, prompt.tools))
        if prompt.adds_tools:
            headers = {name.lower(): value for name, value in request.get("extra_headers", {}).items()}
            betas = ",".join(filter(None, [headers.get("anthropic-beta"), INLINE_TOOLS]))
            request["extra_headers"] = headers | {"anthropic-beta": betas}
        self._set_thinking(request)
        return request

    async def read(self, request: Json, reply: Assembly) -> AsyncIterator[None]:
        response, reader = await litellm().anthropic.messages.acreate(**request), _Reader(reply)
        if not request.get("stream"):
            reader.whole(dict(response))
            return
        rest = b""
        async for piece in response:
            *lines, rest = (rest + piece).split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    reader.take(json.loads(line[5:]))
                    yield  # a ping too: it is all that comes during some long thoughts

    def own_form(self, reply: Assembly, calls: list[ToolCall]) -> Json:
        items, unplaced = [], iter(calls)
        for block in reply.items.values():
            if block["type"] == "tool_use":
                call = next(unplaced)
                items.append(storable(block | {"input": {}}) | {"id": call.id, "input": call.args})
            elif _is_taken_back(block):
                items.append(storable(block))
        return {"format": self.name, "items": items}

    def _blocks(self, reply: e.AssistantMessage) -> list[Json]:
        if items := self.own_items(reply):
            return items
        through_chat = reply.provider_data.get("message", {}) if reply.model == self.model else {}
        text = reply.content if reply.content.strip() else "" if reply.tool_calls else wording.EMPTY
        calls = [
            {"type": "tool_use", "id": self.call_id(reply, call), "name": legal_name(call.name), "input": call.args}
            for call in reply.tool_calls
        ]
        return [*through_chat.get("thinking_blocks", ()), *([{"type": "text", "text": text}] if text else []), *calls]

    def _set_thinking(self, request: Json) -> None:
        """LiteLLM turns `reasoning_effort` into the effort or the budget that the model takes."""
        thinks, effort, thinking = self.family.thinks, request.get("reasoning_effort"), request.get("thinking")
        if thinks == "within_a_budget":
            if _turn_began_without_thought(request["messages"]):  # these models refuse to start in the middle
                request.pop("thinking", None)
                request.pop("reasoning_effort", None)
            return
        if thinks == "never":
            return
        if thinking is None and (effort or thinks == "always"):
            thinking = {"type": "adaptive"}
        if effort != "none" and isinstance(thinking, dict) and thinking.get("type") in ("adaptive", "enabled"):
            binding = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
            usual = {"display": "summarized"} | (binding if self.family.binds_reasoning else {})
            request["thinking"] = usual | thinking
        elif self.family.binds_reasoning:  # it may think all the same, and nothing would drop a block that is stale
            request["messages"] = [each | {"content": _unthinking(each["content"])} for each in request["messages"]]


def _translated(settings: Json, has_tools: bool) -> Json:
    request = dict(settings)
    if limit := request.pop("max_completion_tokens", None):
        request["max_tokens"] = limit
    if stop := request.pop("stop", None):
        request["stop_sequences"] = [stop] if isinstance(stop, str) else stop
    if user := request.pop("user", None):
        request["metadata"] = {"user_id": user}
    choice = request.pop("tool_choice", None)
    if isinstance(choice, str):
        choice = {"type": "any" if choice == "required" else choice}
    elif choice and "function" in choice:
        choice = {"type": "tool", "name": choice["function"]["name"]}
    if request.pop("parallel_tool_calls", None) is False and choice != {"type": "none"}:
        choice = (choice or {"type": "auto"}) | {"disable_parallel_tool_use": True}
    return request | ({"tool_choice": choice} if choice and has_tools else {})


def _turn_began_without_thought(messages: list[Json]) -> bool:
    def goes_on(message: Json) -> bool:
        return bool(message["role"] != "user" or message["content"][0]["type"] == "tool_result")

    turn = list(takewhile(goes_on, reversed(messages)))
    return bool(turn) and turn[-1]["content"][0]["type"] not in _THOUGHTS


def _unthinking(blocks: list[Json]) -> list[Json]:
    return [block for block in blocks if block["type"] not in _THOUGHTS]


def _is_taken_back(block: Json) -> bool:
    match block["type"]:
        case "text":
            return bool(block["text"].strip())
        case "thinking":
            return bool(block.get("signature"))
    return bool(block["type"] != "incomplete_thinking")


def _tool(tool: Json) -> Json:
    return {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}


def _content(said: Said) -> list[Json]:
    sources = ({"type": "base64", "media_type": each.media_type, "data": each.base64} for each in said.pictures)
    return [{"type": "text", "text": said.text}, *({"type": "image", "source": source} for source in sources)]


class _Reader:
    def __init__(self, reply: Assembly) -> None:
        self.reply = reply
        self.usage: Json = {}

    def whole(self, message: Json) -> None:
        for index, block in enumerate(message["content"]):
            self._start(index, dict(block))
        self.take({"type": "message_delta", "delta": message, "usage": message.get("usage")})

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "message_start":
                self._count(event["message"].get("usage"))
            case "message_delta":
                self._count(event.get("usage"))
                if reason := event["delta"].get("stop_reason"):
                    details = event["delta"].get("stop_details") or {}
                    self.reply.finish = _FINISHES.get(reason, reason)
                    self.reply.why = ": ".join(filter(None, [details.get("category"), details.get("explanation")]))
            case "error":
                raise StreamError(event["error"])

    def _start(self, index: int, block: Json) -> None:
        self.reply.items[index] = block
        if block["type"] == "tool_use":
            self.reply.calls.append(call := PartialCall(index, block["id"], block["name"]))
            self.reply.extend(call, json.dumps(block["input"]) if block.get("input") else "")
        elif block["type"] == "text":
            self.reply.say(block["text"])
        else:
            self.reply.new_thought()
            self.reply.think(block.get("thinking") or "")

    def _extend(self, index: int, delta: Json) -> None:
        block = self.reply.items[index]
        if block["type"] == "tool_use":
            call = next(call for call in reversed(self.reply.calls) if call.index == index)
            self.reply.extend(call, delta.get("partial_json", ""))
        for name in delta.keys() & {"text", "thinking", "signature"}:
            block[name] = (block.get(name) or "") + delta[name]
        self.reply.think(delta.get("thinking", ""))
        self.reply.say(delta.get("text", ""))

    def _count(self, news: Json | None) -> None:
        self.usage |= {name: value for name, value in (news or {}).items() if value is not None}
        cached, written = (self.usage.get(f"cache_{kind}_input_tokens", 0) for kind in ("read", "creation"))
        if total := self.usage.get("input_tokens", 0) + cached + written:
            for_1h = self.usage.get("cache_creation", {}).get("ephemeral_1h_input_tokens") or 0
            self.reply.tokens = Tokens(total, self.usage.get("output_tokens", 0), cached, written, for_1h)
