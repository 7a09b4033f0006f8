"""OpenAI's Responses. Nothing is stored at the provider: each request brings the reasoning, encrypted."""

import json
from collections.abc import AsyncIterator
from typing import Any

from vamp.activities.models import wording
from vamp.activities.models.assembly import Assembly, PartialCall, StreamError, Tokens, storable
from vamp.activities.models.formats.format import Format, Prompt, Said, Step, legal_name
from vamp.activities.models.inputs import Json
from vamp.activities.models.library import litellm
from vamp.protocol import events as e
from vamp.protocol.parts import ToolCall

_CALLS = ("function_call", "custom_tool_call")
_FREE_FORM, _ITS_ARGUMENT = "apply_patch", "patch"
_FINISHES = {"max_output_tokens": "length", "content_filter": "content_filter"}


class Responses(Format):
    name = "responses"

    def step(self, step: Step) -> list[Json]:
        items: list[Json] = []
        if reply := step.reply:
            own = self.own_items(reply)
            items += _without_reasoning(own) if own and step.stale else own or self._neutral(reply)
            kinds = {item["call_id"]: item["type"] for item in items if item.get("type") in _CALLS}
            for call, said, _ in step.results:
                id = self.call_id(reply, call)
                items.append({"type": f"{kinds.get(id, _CALLS[0])}_output", "call_id": id, "output": _content(said)})
        items += [{"role": "user", "content": _content(said)} for said in step.said]
        if step.tools:
            items.append({"type": "additional_tools", "role": "developer", "tools": list(map(self._tool, step.tools))})
        return items

    def request(self, prompt: Prompt, settings: Json) -> Json:
        request: Json = {"store": False} | settings | {"model": self.model.replace("/responses/", "/", 1)}
        request |= {"input": prompt.messages, "instructions": prompt.system or None}
        for name in ("max_tokens", "max_completion_tokens"):
            if name in request:
                request["max_output_tokens"] = request.pop(name)
        if verbosity := request.pop("verbosity", None):
            request["text"] = request.get("text", {}) | {"verbosity": verbosity}
        choice = request.pop("tool_choice", None)
        if prompt.tools:
            named = isinstance(choice, dict) and "function" in choice
            request["tool_choice"] = {"type": "function", "name": choice["function"]["name"]} if named else choice
            request["tools"] = list(map(self._tool, prompt.tools))
        if prompt.cache_key:
            request.setdefault("prompt_cache_key", prompt.cache_key)
        options: Json = {"ttl": "12h"} if prompt.long_cache else {}
        if options := options | ({"prewarm": True} if prompt.reads_only else {}):
            request["prompt_cache_options"] = options
        effort = request.pop("reasoning_effort", None)
        if self.family.thinks != "never":
            asked = effort if isinstance(effort, dict) else {"effort": effort} if effort else {}
            summary = {"summary": "auto"} if self.family.thinks == "always" and effort != "none" else {}
            request["reasoning"] = summary | asked | request.get("reasoning", {}) or None
            request["include"] = sorted({*request.get("include", ()), "reasoning.encrypted_content"})
        return request

    async def read(self, request: Json, reply: Assembly) -> AsyncIterator[None]:
        response = await litellm().aresponses(**request)
        if not request.get("stream"):
            _end(reply, _plain(response))
            return
        async for event in response:
            _take(reply, event)
            yield

    def own_form(self, reply: Assembly, calls: list[ToolCall]) -> Json:
        items, ids = [], {piece.index: call.id for piece, call in zip(reply.calls, calls, strict=True)}
        for index, item in sorted(reply.items.items()):
            if item["type"] == "custom_tool_call":
                item.pop("status", None)  # which only a response may hold
            if item["type"] != "reasoning" or item.get("encrypted_content"):
                items.append(storable(item) | ({"call_id": ids[index]} if index in ids else {}))
        while items and items[-1]["type"] == "reasoning":  # it is refused without the item that it led to
            items.pop()
        whole = sum(item["type"] in _CALLS for item in items) == len(calls) and reply.finish != "length"
        return {"format": self.name, "items": items} if whole and items else {}

    def _tool(self, tool: Json) -> Json:
        if tool["name"] == _FREE_FORM and self.family.edits == "free_form_patch":  # raw text, with no JSON to escape
            return {"type": "custom", "name": tool["name"], "description": tool["description"]}
        return {"type": "function", **tool, "strict": False}  # or the model must fill in every optional argument

    def _neutral(self, reply: e.AssistantMessage) -> list[Json]:
        text = reply.content if reply.content.strip() else "" if reply.tool_calls else wording.EMPTY
        phase = "commentary" if reply.tool_calls or reply.cut_off else "final_answer"
        message = {"role": "assistant", "content": text} | ({"phase": phase} if self.family.appends_tools else {})
        calls = [
            {
                "type": "function_call",
                "call_id": self.call_id(reply, call),
                "name": legal_name(call.name),
                "arguments": wording.arguments_of(call),
            }
            for call in reply.tool_calls
        ]
        return [*([message] if text else []), *calls]


def _without_reasoning(items: list[Json]) -> list[Json]:
    """An item's id ties it to the reasoning before it."""
    kept = (item for item in items if item["type"] != "reasoning")
    return [{name: value for name, value in item.items() if name != "id"} for item in kept]


def _content(said: Said) -> str | list[Json]:
    images = [{"type": "input_image", "image_url": picture.url, "detail": "auto"} for picture in said.pictures]
    return [{"type": "input_text", "text": said.text}, *images] if images else said.text


def _plain(value: Any) -> Json:
    return dict(value if isinstance(value, dict) else value.model_dump(mode="json", exclude_none=True, warnings=False))


def _take(reply: Assembly, event: Any) -> None:
    match getattr(event, "type", None):
        case "response.output_text.delta" | "response.refusal.delta":
            reply.say(event.delta)
        case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
            reply.think(event.delta)
        case "response.reasoning_summary_part.added":
            reply.new_thought()
        case "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta":
            reply.extend(_call(reply, event.output_index), event.delta)
        case "response.output_item.added" | "response.output_item.done":
            _add_item(reply, event.output_index, _plain(event.item))
        case "response.completed" | "response.incomplete" | "response.failed":
            _end(reply, _plain(event.response))
        case "error":
            raise StreamError(_plain(event))


def _call(reply: Assembly, index: int) -> PartialCall:
    if not (call := next((call for call in reversed(reply.calls) if call.index == index), None)):
        reply.calls.append(call := PartialCall(index))
    return call


def _add_item(reply: Assembly, index: int, item: Json) -> None:
    reply.items[index] = item
    if item["type"] in _CALLS:
        call = _call(reply, index)
        call.id, call.name = item.get("call_id", ""), item.get("name", "")
        if arguments := json.dumps({_ITS_ARGUMENT: item["input"]}) if item.get("input") else item.get("arguments"):
            reply.size += len(arguments) - sum(map(len, call.arguments))
            call.arguments = [arguments]


def _end(reply: Assembly, response: Json) -> None:
    for index, item in enumerate(response.get("output") or ()):
        if not reply.items.get(index, {}).get("encrypted_content") or item.get("encrypted_content"):
            _add_item(reply, index, item)
    items = reply.items.values()
    if not reply.reasoning:
        reply.think("\n\n".join(part["text"] for item in items for part in item.get("summary", ())))
    if not reply.text:
        parts = (part for item in items if item["type"] == "message" for part in item.get("content", ()))
        reply.say("".join(part.get("text") or part.get("refusal", "") for part in parts))
    if (usage := response.get("usage")) and usage.get("input_tokens"):
        details = usage.get("input_tokens_details", {})
        reply.tokens = Tokens(
            input=usage["input_tokens"],
            output=usage.get("output_tokens", 0),
            cached=details.get("cached_tokens", 0),
            written=details.get("cache_write_tokens", 0),
            written_for_12h=details.get("cache_write_tokens_details", {}).get("ttl_12h_tokens", 0),
        )
    reply.tier = response.get("service_tier")
    if error := response.get("error"):
        raise StreamError(error)
    status, reason = response.get("status", "completed"), response.get("incomplete_details", {}).get("reason")
    reply.finish = "stop" if status == "completed" else _FINISHES.get(reason, reason or status)
