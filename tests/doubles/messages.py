"""Anthropic's Messages API."""

import json
import re
from itertools import groupby

from tests.doubles.double import LEAST_CACHED, Double, Refusal, as_json, digest, event, halves, subschemas, whole
from tests.doubles.shapes import faults
from vamp.scripted import Raw, pieces

STABLE = "anthropic.types.message_create_params:MessageCreateParamsStreaming"
BETA = "anthropic.types.beta.message_create_params:MessageCreateParamsStreaming"
BINDING = "thinking-binding-controls-2026-08-01"
INLINE_TOOLS = "inline-tools-2026-09-15"
TOOL_CHANGES = "mid-conversation-tool-changes-2026-07-01"
BETAS_OF_FIELDS = {
    "block_binding": BINDING,
    "context_management": "context-management-2025-06-27",
    "clear_at": "mid-conversation-system-clear-at-2026-08-21",
}
NOT_IN_THE_BODY = ("betas", "user_profile_id", "workspace_id")  # the SDK sends these as headers
SAMPLING = ("temperature", "top_p", "top_k")
FAULTS = {"unknown": "Extra inputs are not permitted", "missing": "Field required", "invalid": "Input should be valid"}
ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
STOPS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}
MOST_MARKERS = 4
LOOK_BACK = 20  # blocks before a marker


class Messages(Double):
    model = "anthropic/claude-sonnet-5-6"
    base = ""

    def read(self, request):
        body, headers = request.body, request.headers
        if request.path.partition("?")[0] != "/v1/messages":
            raise Refusal("Not found", 404)
        if self.key not in (headers.get("x-api-key"), headers.get("authorization", "").removeprefix("Bearer ")):
            raise Refusal("invalid x-api-key", 401)
        if "anthropic-version" not in headers:
            raise Refusal("anthropic-version: header is required")
        request.betas = {each.strip() for each in headers.get("anthropic-beta", "").split(",")} - {""}
        request.markers, request.dropped, request.deferred = [], [], {}
        _check_shape(request)
        _check_thinking(request)
        _check_order(body["messages"], _release(request))
        names = [tool["name"] for tool in body.get("tools", [])]
        if len(set(names)) < len(names):
            raise Refusal("tools: Tool names must be unique.")
        for at, tool in enumerate(body.get("tools", [])):
            _check_tool(tool, f"tools.{at}.custom")
            if tool.get("defer_loading"):
                request.deferred[tool["name"]] = tool
            else:
                _offer(request, tool)
                _mark(request, tool)
        for at, block in enumerate(_blocks(body.get("system") or [])):
            _read_block(request, "system", block, f"system.{at}")
        request.head = len(request.parts)
        for at, message in enumerate(body["messages"]):
            for place, block in enumerate(_blocks(message.get("content", []))):
                _read_block(request, message["role"], block, f"messages.{at}.content.{place}")
        _mark(request, body)
        if (found := len(request.markers)) > MOST_MARKERS:
            raise Refusal(f"A maximum of 4 blocks with cache_control may be provided. Found {found}.")
        if (lives := [life for _, life in request.markers]) != sorted(lives):
            raise Refusal("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.")

    def thinks(self, request):
        default = "adaptive" if _release(request) >= (5, 0) else "disabled"
        return request.body.get("thinking", {"type": default})["type"] != "disabled"

    def use_cache(self, request):
        """Only what ends at a marker is kept. A change in how to think or to choose tools spoils the messages' part."""
        body = request.body
        manner = [body.get("thinking", {}).get(key) for key in ("type", "budget_tokens")], body.get("tool_choice")
        prefixes = request.prefixes(request.model)[: request.head]
        prefixes += request.prefixes(request.model, manner)[request.head :]
        marked = [at for at, _ in request.markers if prefixes[at][1] >= LEAST_CACHED]
        near = [each for at in marked for each in prefixes[max(0, at - LOOK_BACK) : at + 1]]
        request.cached = max((size for prefix, size in near if prefix in self.cache), default=0)
        request.written = max((prefixes[at][1] for at in marked), default=0) - request.cached
        self.cache.update(prefixes[at][0] for at in marked)

    def too_long(self, tokens):
        return Refusal(f"prompt is too long: {tokens} tokens > {self.window} maximum")

    def error_body(self, refusal):
        error = {"type": ERRORS.get(refusal.status, "api_error"), "message": refusal.message}
        return {"type": "error", "error": error, "request_id": self.new_id("req_")}

    def answer(self, reply, request, usage):
        hour = usage.written if any(life == "1h" for _, life in request.markers) else 0
        counts = {
            "input_tokens": usage.prompt - usage.cached - usage.written,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": usage.written,
            "output_tokens": usage.output,
        }
        lives = {"ephemeral_5m_input_tokens": usage.written - hour, "ephemeral_1h_input_tokens": hour}
        message = {"id": self.new_id("msg_"), "type": "message", "role": "assistant", "model": request.model}
        message |= {"content": [], "stop_reason": None, "stop_sequence": None}
        message |= {"usage": counts | {"cache_creation": lives, "service_tier": "standard"}}
        if BINDING in request.betas:
            message["input_transformations"] = request.dropped
        finish = reply.finish or ("tool_calls" if reply.calls else "stop")
        stop = {"stop_reason": STOPS.get(finish, finish), "stop_sequence": None}
        if stop["stop_reason"] == "refusal":
            stop["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": "It could enable harm."}
        content = []

        def stream():
            yield event("message_start", message=message | {"usage": message["usage"] | {"output_tokens": 1}})
            yield from self._content(reply, request, content)
            match reply.broken:
                case "drops":
                    raise ConnectionAbortedError
                case "fails":
                    yield event("error", error={"type": "overloaded_error", "message": "Overloaded"})
                case None:
                    yield event("message_delta", delta=stop, usage=counts) + event("message_stop")

        if request.body.get("stream"):
            return Raw(stream())
        list(stream())
        return whole(message | stop | {"content": content})

    def _content(self, reply, request, content):
        """The events of each block. `content` gets the blocks themselves."""

        def start(**block):
            content.append(block)
            return event("content_block_start", index=len(content) - 1, content_block=block)

        def delta(key, piece):
            if not piece:
                return event("ping")
            content[-1][key] += piece
            return event("content_block_delta", index=len(content) - 1, delta={"type": f"{key}_delta", key: piece})

        def stop():
            return event("content_block_stop", index=len(content) - 1)

        if reply.reasoning and self.thinks(request):
            default = "omitted" if _release(request) >= (4, 7) else "summarized"
            shown = request.body.get("thinking", {}).get("display", default) != "omitted"
            yield start(type="thinking", thinking="", signature="")
            yield from (delta("thinking", piece if shown else "") for piece in pieces(reply.reasoning))
            yield delta("signature", ".".join(_signature(request, content[-1]["thinking"]))) + stop()
        if reply.text:
            yield start(type="text", text="")
            yield from (delta("text", piece) for piece in pieces(reply.text))
            yield b"" if reply.broken and not reply.calls else stop()
        for name, args in reply.calls:
            yield start(type="tool_use", id=self.new_id("toolu_"), name=name, input={}, caller={"type": "direct"})
            content[-1]["input"] = args
            for piece in ("", *halves(as_json(args))):
                partial = {"type": "input_json_delta", "partial_json": piece}
                yield event("content_block_delta", index=len(content) - 1, delta=partial)
            yield stop()


def _release(request):
    found = re.search(r"claude-[a-z]+-(\d+)(?:-(\d\d?)\b)?", request.model)
    if not found:
        raise Refusal(f"model: {request.model}", 404)
    return int(found[1]), int(found[2] or 0)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _check_shape(request):
    body = {key: value for key, value in request.body.items() if key not in SAMPLING} | {"stream": True}
    for fault in faults(body, "anthropic", BETA if request.betas else STABLE):
        raise Refusal(f"{fault.dotted}: {FAULTS[fault.kind]}")
    for key in (key for holder in (body, body.get("thinking", {}), *body["messages"]) for key in holder):
        if key in NOT_IN_THE_BODY or (key in BETAS_OF_FIELDS and BETAS_OF_FIELDS[key] not in request.betas):
            raise Refusal(f"{key}: {FAULTS['unknown']}")
    for key in SAMPLING:
        if request.body.get(key, 1) != 1 and _release(request) >= (4, 7):
            raise Refusal(f"`{key}` is deprecated for this model.")
    if body["max_tokens"] > (most := 128_000 if _release(request) >= (4, 6) else 64_000):
        raise Refusal(
            f"max_tokens: {body['max_tokens']} > {most}, which is the maximum allowed number of output tokens "
            f"for {request.model}"
        )


def _check_thinking(request):
    body, release = request.body, _release(request)
    match body.get("thinking"):
        case {"type": "adaptive"} if release < (4, 6):
            raise Refusal("adaptive thinking is not supported on this model")
        case {"type": "enabled"} if release >= (4, 7):
            raise Refusal('"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive".')
        case {"budget_tokens": budget} if budget < 1024:
            raise Refusal("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
        case {"budget_tokens": budget} if budget >= body["max_tokens"]:
            raise Refusal("`max_tokens` must be greater than `thinking.budget_tokens`.")
        case {"type": "enabled"} if body.get("tool_choice", {}).get("type") in ("any", "tool"):
            raise Refusal("Thinking may not be enabled when tool_choice forces tool use.")


def _check_order(messages, release):
    if not messages:
        raise Refusal("messages: at least one message is required")
    roles = [message["role"] for message in messages]
    for at, message in enumerate(messages):
        if not message.get("content") and "output_config" not in message:
            raise Refusal(f"messages.{at}: all messages must have non-empty content")
        if message["role"] == "system" and (release < (4, 8) or at == 0):
            raise Refusal('Unexpected role "system". The Messages API accepts a top-level `system` parameter.')
        if message["role"] == "system" and (roles[at - 1] == "assistant" or roles[at + 1 : at + 2] == ["user"]):
            raise Refusal(f"messages.{at}: role 'system' must follow a user turn, and precede an assistant's or end")
    if roles[-1] == "assistant" and release >= (4, 6):
        raise Refusal("This model does not support assistant message prefill. It must end with a user message.")
    waiting, seen = [], set()
    for _, run in groupby(range(len(messages)), roles.__getitem__):  # neighbours of one role are one turn
        at, *_ = places = list(run)
        blocks = [block for place in places for block in _blocks(messages[place].get("content", []))]
        for place, block in enumerate(blocks):
            if block["type"] == "tool_result":
                if block["tool_use_id"] not in waiting:
                    raise Refusal(
                        f"messages.{at}.content.{place}: unexpected `tool_use_id` found in `tool_result` blocks: "
                        f"{block['tool_use_id']}. Each `tool_result` block must have a corresponding `tool_use` "
                        "block in the previous message."
                    )
                waiting.remove(block["tool_use_id"])
            elif waiting:
                break
        if waiting:
            raise Refusal(
                f"messages.{at - 1}: `tool_use` ids were found without `tool_result` blocks immediately after: "
                f"{', '.join(waiting)}. Each `tool_use` block must have a corresponding `tool_result` block in the "
                "next message."
            )
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if len(seen | {*waiting}) < len(seen) + len(waiting):
            raise Refusal(f"messages.{at}: `tool_use` ids must be unique")
        seen |= {*waiting}
        if blocks and blocks[-1]["type"] == "thinking":
            raise Refusal(f"messages.{at}: The final block in an assistant message cannot be `thinking`.")


def _match(pattern, text, path):
    if not re.fullmatch(pattern, text):
        raise Refusal(f"{path}: String should match pattern '^{pattern}$'")


def _check_tool(tool, path):
    _match("[a-zA-Z0-9_-]{1,128}", tool["name"], f"{path}.name")
    schema = tool["input_schema"]
    if schema.get("type") != "object":
        raise Refusal(f"{path}.input_schema.type: Input should be 'object'")
    if schema.keys() & {"oneOf", "allOf", "anyOf"}:
        raise Refusal(f"{path}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level")
    pattern = "^[a-zA-Z0-9_.-]{1,64}$"
    if not all(re.fullmatch(pattern, name) for each in subschemas(schema) for name in each.get("properties", {})):
        raise Refusal(f"{path}.input_schema.properties: Property keys should match pattern '{pattern}'")


def _offer(request, tool):
    request.offer(tool["name"], tool["input_schema"], {key: tool[key] for key in tool if key != "cache_control"})


def _load(request, name):
    if name in request.deferred:
        _offer(request, request.deferred[name])
    elif name not in request.tools:
        raise Refusal(f"Tool reference '{name}' not found in available tools")


def _mark(request, block):
    if marker := block.get("cache_control"):
        request.markers.append((len(request.parts) - 1, marker.get("ttl", "5m")))


def _read_block(request, role, block, path):
    match block:
        case {"type": "text", "text": text}:
            if not text.strip():
                raise Refusal(
                    f"{path}: text content blocks must {'contain non-whitespace text' if text else 'be non-empty'}"
                )
            request.add(role, "text", text)
        case {"type": "image", "source": source}:
            if len(source.get("data", "")) > 5 * 2**20:
                raise Refusal(f"{path}.image.source.base64: image exceeds 5 MB maximum")
            request.add(role, "image", source.get("data", source))
        case {"type": "tool_use"}:
            _match("[a-zA-Z0-9_-]+", block["id"], f"{path}.tool_use.id")
            request.add(role, "call", block["input"], block["name"])
        case {"type": "tool_result"}:
            inner = _blocks(block.get("content") or [])
            if block.get("is_error") and not inner:
                raise Refusal(f"{path}.tool_result: content cannot be empty if `is_error` is true")
            texts = [each["text"] for each in inner if each["type"] == "text"]
            if not all(texts):
                raise Refusal(f"{path}: text content blocks must be non-empty")
            request.add(role, "result", "\n".join(texts), block["tool_use_id"])
            for each in inner:
                _mark(request, each) if each["type"] == "text" else _read_block(request, role, each, path)
        case {"type": "thinking"}:
            _read_thinking(request, block, path)
        case {"type": "tool_reference"}:
            _load(request, block["tool_name"])
        case {"type": "tool_addition" | "tool_removal", "tool": tool}:
            if not request.betas & ({INLINE_TOOLS} if "definition" in tool else {INLINE_TOOLS, TOOL_CHANGES}):
                raise Refusal(f"{path}: Input tag '{block['type']}' does not match any of the expected tags")
            if "definition" in tool:
                _check_tool(tool["definition"], f"{path}.tool.definition")
                _offer(request, tool["definition"])
            else:
                _load(request, tool["name"])
            if block["type"] == "tool_removal":
                del request.tools[tool["name"]]
                request.add(role, "text", block["tool"])
        case _:
            request.add(role, block["type"], json.dumps(block))
    _mark(request, block)


def _signature(request, thinking):
    """Of the text, the model, and what came before."""
    before = [vars(part) for part in request.parts if part.kind != "reasoning"]
    return [digest(each)[:16] for each in (thinking, request.model, before)]


def _read_thinking(request, block, path):
    text, model, before = _signature(request, block["thinking"])
    invalid = f"{path}: Invalid `signature` in `thinking` block"
    match block["signature"].split("."):
        case [signed, by, after] if signed == text:
            moved = after != before and _release(request) >= (5, 5)
            reason = "model_binding_mismatch" if by != model else "prefix_binding_mismatch" if moved else None
        case _:
            raise Refusal(invalid)
    binding = request.body.get("thinking", {}).get("block_binding") or {}
    if reason == "prefix_binding_mismatch" and binding.get("prefix_mismatch_behavior") != "drop_block":
        raise Refusal(
            f"{invalid}. The block is bound to a different conversation. Remove the block, or set "
            '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
        )
    if reason:
        request.dropped.append({"type": "thinking_dropped", "path": path, "reason": reason})
    else:
        request.add("assistant", "reasoning", block["thinking"])
