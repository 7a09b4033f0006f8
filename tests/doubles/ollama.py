"""Ollama's own API. It refuses little: what it does not know it ignores, and what does not fit it cuts."""

import json
import re

from tests.doubles.double import Double, Refusal, whole
from tests.doubles.shapes import faults
from vamp.scripted import Raw, pieces

DEFAULT_CONTEXT = 4096
ONLY_IN_THE_SERVER = ("truncate", "shift", "id", "index", "type", "tool_call_id")  # fields that the SDK lacks


class Ollama(Double):
    model = "ollama/qwen3.5:9b"
    base = ""
    window = 262_144  # what the model was trained for
    capabilities = ("completion", "tools", "thinking", "vision")

    def entry(self, **fields):
        return {"model": self.model, "api_base": self.url} | fields

    def respond(self, received):
        if received.path != "/api/show":
            return super().respond(received)
        info = {"general.architecture": "qwen35", "qwen35.context_length": self.window}
        return whole({"template": "{{ .Tools }}", "model_info": info, "capabilities": self.capabilities})

    def read(self, request):
        body = request.body
        if request.path != "/api/chat":
            raise Refusal("404 page not found", 404)
        found = faults({key: body[key] for key in body if key != "tools"}, "ollama", "ollama._types:ChatRequest")
        found += faults(body.get("options", {}), "ollama", "ollama._types:Options", at=("options",))
        for at, message in enumerate(body["messages"]):
            found += faults(message, "ollama", "ollama._types:Message", at=("messages", at))
        for fault in found:
            if fault.kind == "unknown":
                request.losses += [] if fault.path[-1] in ONLY_IN_THE_SERVER else [f"{fault.dotted} is ignored"]
            elif "images" not in fault.path:  # the SDK's type for one is not what it sends
                raise Refusal(f"json: cannot unmarshal into Go struct field ChatRequest.{fault.dotted}")
        for key, needs in {"think": "thinking", "tools": "tools"}.items():
            if body.get(key) and needs not in self.capabilities:
                raise Refusal(f'"{request.model}" does not support {needs}')
        for tool in body.get("tools") or []:
            request.offer(tool["function"]["name"], tool["function"].get("parameters", {}), tool)
        for message in body["messages"]:
            _read_message(request, message)
        self._fit(request)

    def _fit(self, request):
        """The oldest messages go first, and then the middle of what is left."""
        context = min(request.body.get("options", {}).get("num_ctx", DEFAULT_CONTEXT), self.window)
        if (tokens := request.tokens) <= context:
            return
        if request.body.get("truncate") is False:
            raise Refusal("the input length exceeds the context length")
        request.losses.append(f"the prompt was cut from {tokens} tokens to fit {context}")
        for part in request.parts[:-1]:
            if part.role != "system" and request.tokens > context:
                request.parts.remove(part)
        while (over := request.tokens - context) > 0:
            longest = max(request.parts, key=lambda part: part.tokens)
            longest.kind, longest.text = "text", longest.text[over * 4 :]

    def thinks(self, request):
        return "thinking" in self.capabilities and request.body.get("think") is not False

    def use_cache(self, request):
        super().use_cache(request, request.body.get("options", {}).get("num_ctx"))  # a new size loads the model anew

    def error_body(self, refusal):
        return {"error": refusal.message}

    def answer(self, reply, request, usage):
        common = {"model": request.model, "created_at": "2027-01-01T00:00:00Z"}
        reason = "stop" if reply.finish in (None, "tool_calls") else reply.finish
        end = {"done": True, "done_reason": reason, "prompt_eval_count": usage.prompt, "eval_count": usage.output}
        reasoning = reply.reasoning if self.thinks(request) else ""
        calls = [
            {"id": self.new_id("call_", 8), "function": {"index": at, "name": name, "arguments": args}}
            for at, (name, args) in enumerate(reply.calls)
        ]

        def response(end, **message):
            return common | {"message": {"role": "assistant", "content": ""} | message, "done": False} | end

        def stream():
            yield from (response({}, thinking=piece) for piece in pieces(reasoning) if piece)
            yield from (response({}, content=piece) for piece in pieces(reply.text) if piece)
            yield from (response({}, tool_calls=[call]) for call in calls)
            match reply.broken:
                case "drops":
                    raise ConnectionAbortedError
                case "fails":
                    yield {"error": "an error was encountered while running the model: unexpected EOF"}
                case None:
                    yield response(end)

        if request.body.get("stream", True):
            lines = (f"{json.dumps(each)}\n".encode() for each in stream())
            return Raw(lines, headers={"content-type": "application/x-ndjson"})
        more = {"tool_calls": calls} if calls else {}
        return whole(response(end, content="".join(reply.text), thinking="".join(reasoning), **more))


def _read_message(request, message):
    role = "user" if message["role"] == "tool" else message["role"]
    if message.get("thinking"):
        request.add(role, "reasoning", message["thinking"])
    if message.get("content"):
        kind = "result" if message["role"] == "tool" else "text"
        request.add(role, kind, message["content"], message.get("tool_call_id", ""))
    for image in message.get("images") or []:
        if illegal := re.search("[^A-Za-z0-9+/=]", image):
            raise Refusal(f"illegal base64 data at input byte {illegal.start()}")
        request.add(role, "image", image)
    for call in message.get("tool_calls") or []:
        request.add(role, "call", call["function"]["arguments"], call["function"]["name"])
