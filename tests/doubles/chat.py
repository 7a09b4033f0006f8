"""Chat completions: as OpenAI takes them, and as DeepSeek, Mistral and Qwen do."""

import json
import re
from dataclasses import replace
from itertools import pairwise

from tests.doubles.double import Refusal
from tests.doubles.openai import MOST_TOOLS, OpenAI, check_function, check_length, check_name
from tests.doubles.shapes import faults
from vamp.scripted import completion, unpaired

PARAMS = "openai.types.chat.completion_create_params:CompletionCreateParamsStreaming"


class Chat(OpenAI):
    """A server that takes what OpenAI's does and no more. Its reasoning stays with it."""

    model = "openai/strict-chat"
    own_fields = ()
    blind = ()  # models

    def read(self, request):
        self.admit(request, "/chat/completions")
        body = request.body
        for fault in faults(self.standard(body) | {"stream": True}, "openai", PARAMS):
            if fault.path[-1] not in self.own_fields:
                raise self.misshapen(fault)
        if "stream_options" in body and not body.get("stream"):
            raise Refusal("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
        if not 0 < len(body.get("tools", [None])) <= MOST_TOOLS:
            raise Refusal(f"Invalid 'tools': expected an array with 1 to {MOST_TOOLS} items.")
        for key in body.keys() & {"tool_choice", "parallel_tool_calls"} if "tools" not in body else ():
            raise Refusal(f"Invalid value for '{key}': '{key}' is only allowed when 'tools' are specified.")
        if why := unpaired(body["messages"]):
            raise Refusal(why, param="messages")
        self.check(request)
        for at, tool in enumerate(body.get("tools", [])):
            check_function(function := tool["function"], f"tools[{at}].function")
            request.offer(function["name"], function.get("parameters", {}), function)
        for at, message in enumerate(body["messages"]):
            self._read_message(request, message, f"messages[{at}]")

    def standard(self, body):
        """The body, without what only this provider takes."""
        return body

    def check(self, request):
        for at, message in enumerate(request.body["messages"]):
            for place, call in enumerate(message.get("tool_calls", [])):
                check_length(call["id"], 40, f"messages[{at}].tool_calls[{place}].id")

    def thinks(self, request):
        return False

    def too_long(self, tokens):
        return Refusal(
            f"This model's maximum context length is {self.window} tokens. However, your messages resulted in "
            f"{tokens} tokens. Please reduce the length of the messages.",
            code="context_length_exceeded",
        )

    def _read_message(self, request, message, path):
        role = {"developer": "system", "tool": "user"}.get(message["role"], message["role"])
        content = message.get("content")
        if message.get("tool_calls") == []:
            raise Refusal(f"Invalid '{path}.tool_calls': empty array.", code="empty_array")
        if content is None and "tool_calls" not in message:
            raise Refusal("Invalid value for 'content': expected a string, got null.", param=f"{path}.content")
        if message.get("reasoning_content", "").strip():
            request.add(role, "reasoning", message["reasoning_content"])
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content or []:
            if part["type"] == "image_url":
                if request.model in self.blind:
                    raise Refusal(f"Failed to deserialize the JSON body: {path}: unknown variant `image_url`")
                request.add(role, "image", part["image_url"]["url"].partition("base64,")[2])
            elif part["type"] == "thinking":
                request.add(role, "reasoning", "".join(each["text"] for each in part["thinking"]))
            else:
                kind = "result" if message["role"] == "tool" else "text"
                request.add(role, kind, part["text"], message.get("tool_call_id", ""))
        for at, call in enumerate(message.get("tool_calls", [])):
            check_name(call["function"]["name"], f"{path}.tool_calls[{at}].function.name")
            request.add(role, "call", call["function"]["arguments"], call["function"]["name"])

    def answer(self, reply, request, usage):
        body = request.body
        counts = self.counts(usage) if self.reports_usage(body) else {}
        reply = reply if self.thinks(request) else replace(reply, reasoning="")
        return completion(reply, body, [self.call_id() for _ in reply.calls], counts, self.thought)

    def reports_usage(self, body):
        return not body.get("stream") or (body.get("stream_options") or {}).get("include_usage")

    def counts(self, usage):
        return {
            "prompt_tokens": usage.prompt,
            "completion_tokens": usage.output,
            "total_tokens": usage.prompt + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        }

    def call_id(self):
        return self.new_id("call_")

    def thought(self, text):
        return {"reasoning_content": text}


class DeepSeek(Chat):
    model = "deepseek/deepseek-v4-flash"
    own_fields = ("thinking", "reasoning_content", "reasoning_effort", "prefix")
    blind = ("deepseek-v4-pro", "deepseek-chat", "deepseek-reasoner")

    def thinks(self, request):
        return request.body.get("thinking", {}).get("type") != "disabled" and request.model != "deepseek-chat"

    def check(self, request):
        for message in request.body["messages"]:
            if self.thinks(request) and message.get("tool_calls") and message.get("reasoning_content") is None:
                raise Refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")

    def counts(self, usage):
        missed = usage.prompt - usage.cached
        return super().counts(usage) | {"prompt_cache_hit_tokens": usage.cached, "prompt_cache_miss_tokens": missed}


class Qwen(Chat):
    model = "dashscope/qwen3.5-plus"
    own_fields = ("enable_thinking", "thinking_budget", "preserve_thinking", "reasoning_content", "cache_control")

    def thinks(self, request):
        return request.body.get("enable_thinking", True)

    def check(self, request):
        messages = request.body["messages"]
        if any(message["role"] in ("system", "developer") for message in messages[1:]):
            raise Refusal("System message must be at the beginning.", code="invalid_parameter_error")
        for call in (call for message in messages for call in message.get("tool_calls", [])):
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                raise Refusal('The "function.arguments" parameter must be in JSON format.') from None


class Mistral(Chat):
    model = "mistral/magistral-medium-latest"
    own_fields = ("random_seed", "safe_prompt", "prompt_mode", "prefix", "name", "index")

    def standard(self, body):
        def plain(message):
            if message["role"] != "assistant" or not isinstance(content := message.get("content"), list):
                return message
            return message | {"content": [part for part in content if part["type"] != "thinking"]}

        return body | {"messages": [plain(message) for message in body["messages"]]}

    def thinks(self, request):
        return "magistral" in request.model or request.body.get("reasoning_effort", "none") != "none"

    def check(self, request):
        for key in request.body.keys() & {"max_completion_tokens", "store", "user", "seed"}:
            raise Refusal(f"body.{key}: Extra inputs are not permitted", 422)
        messages = request.body["messages"]
        for before, after in pairwise(message["role"] for message in messages):
            if (before, after) in {("tool", "user"), ("tool", "system"), ("assistant", "system")}:
                raise Refusal(f"Unexpected role '{after}' after role '{before}'", type="invalid_request_message_order")
        if messages[-1]["role"] == "assistant" and not messages[-1].get("prefix"):
            raise Refusal("Expected last role User or Tool (or Assistant with prefix True) for serving")
        for message in messages:
            if message["role"] == "assistant" and not (message.get("content") or message.get("tool_calls")):
                raise Refusal("Assistant message must have either content or tool_calls, but not none.")
            for call in message.get("tool_calls", []):
                if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                    raise Refusal(f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.")

    def misshapen(self, fault):
        why = "Extra inputs are not permitted" if fault.kind == "unknown" else "Input should be valid"
        return Refusal(f"body.{fault.dotted}: {why}", 422)

    def too_long(self, tokens):
        return Refusal(
            f"Prompt contains {tokens} tokens, too large for model with {self.window} maximum context length"
        )

    def error_body(self, refusal):
        return {"object": "error"} | super().error_body(refusal)["error"]

    def reports_usage(self, body):
        return True

    def call_id(self):
        return self.new_id("", 9)

    def thought(self, text):
        return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}
