"""Gemini's generateContent."""

import base64
import json
import re
from itertools import pairwise

from pydantic.alias_generators import to_camel

from tests.doubles.double import Double, Refusal, subschemas, whole
from tests.doubles.shapes import faults
from vamp.scripted import Raw, pieces

FIELDS = {
    "contents": "Content",
    "systemInstruction": "Content",
    "tools": "Tool",
    "toolConfig": "ToolConfig",
    "generationConfig": "GenerationConfig",
    "safetySettings": "SafetySetting",
}
PLAIN_FIELDS = ("model", "cachedContent", "serviceTier", "store")
ONLY_ON_VERTEX = ("additionalProperties", "defs", "ref")
UNSIGNED = (b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go")
STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
FINISHES = {None: "STOP", "stop": "STOP", "tool_calls": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}


class Gemini(Double):
    model = "gemini/gemini-3.1-pro-preview"
    base = "/v1beta"

    def __init__(self, script=None):
        super().__init__(script)
        self._signatures = set()

    def read(self, request):
        if not (route := re.search(r"/models/([^:]+):(streamG|g)enerateContent", request.path)):
            raise Refusal("Not found", 404)
        if self.key != request.headers.get("x-goog-api-key") and f"key={self.key}" not in request.path:
            raise Refusal("API key not valid. Please pass a valid API key.")
        request.model, body = route[1], _camel(request.body)
        _check_shape(body)
        thinking = _camel(_camel(body.get("generationConfig", {})).get("thinkingConfig", {}))
        if thinking.keys() >= {"thinkingBudget", "thinkingLevel"}:
            raise Refusal("You can only set only one of thinking budget and thinking level.")
        request.shows_thoughts = thinking.get("includeThoughts")
        for part in body.get("systemInstruction", {}).get("parts", []):
            request.add("system", "text", part["text"])
        for function in (
            each for tool in body.get("tools", []) for each in _camel(tool).get("functionDeclarations", [])
        ):
            _offer(request, _camel(function))
        turns = [(each.get("role", "user"), [*map(_camel, each.get("parts", []))]) for each in body.get("contents", [])]
        _check_order(turns)
        if not re.match(r"gemini-[12]\b", request.model):
            _check_signed(turns)
        for role, parts in turns:
            for part in parts:
                self._read_part(request, "assistant" if role == "model" else "user", part)

    def _read_part(self, request, role, part):
        if signature := part.get("thoughtSignature"):
            if signature in self._signatures:
                request.add(role, "reasoning", signature)
            elif not any(signature.encode() in (each, base64.b64encode(each)) for each in UNSIGNED):
                raise Refusal("Corrupted thought signature.")
        match part:
            case {"functionCall": call}:
                request.add(role, "call", call.get("args", {}), call["name"])
            case {"functionResponse": result}:
                response = result["response"]
                if named := re.search(r'[{ ]"\$ref": "([^"]*)"', json.dumps(response)):
                    raise Refusal(
                        f"The referenced name `{named[1]}` in function_response.response does not match to a "
                        "display_name in the function_response.parts."
                    )
                request.add(
                    role, "result", response["content"] if [*response] == ["content"] else response, result["name"]
                )
                for each in result.get("parts", []):
                    self._read_part(request, role, _camel(each))
            case {"inlineData": image}:
                request.add(role, "image", image["data"])
            case {"text": text} if text or signature:
                request.add(role, "thought" if part.get("thought") else "text", text)
            case _:
                raise Refusal("contents.parts.data: required oneof field 'data' must have one initialized field")

    def too_long(self, tokens):
        return Refusal(
            f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({self.window})."
        )

    def error_body(self, refusal):
        status = STATUSES.get(refusal.status, "INTERNAL")
        return {"error": {"code": refusal.status, "message": refusal.message, "status": status}}

    def answer(self, reply, request, usage):
        self._signatures.add(signature := base64.b64encode(self.new_id("signed", 30).encode()).decode())
        counts = {"promptTokenCount": usage.prompt, "totalTokenCount": usage.prompt + usage.output}
        counts |= {"candidatesTokenCount": usage.output - usage.reasoning, "thoughtsTokenCount": usage.reasoning}
        counts |= {"cachedContentTokenCount": usage.cached} if usage.cached else {}
        common = {"modelVersion": request.model, "responseId": self.new_id("")}
        finish = FINISHES.get(reply.finish, reply.finish)

        def response(parts, usage, **more):
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0} | more
            return {"candidates": [candidate], "usageMetadata": usage} | common

        def parts():
            for piece in pieces(reply.reasoning):
                yield {"text": piece, "thought": True} if piece and request.shows_thoughts else None
            yield from ({"text": piece} if piece else None for piece in pieces(reply.text))
            for at, (name, args) in enumerate(reply.calls):  # only the first is signed
                yield {"functionCall": {"name": name, "args": args}} | ({} if at else {"thoughtSignature": signature})

        last = {"text": ""} | ({} if reply.calls else {"thoughtSignature": signature})

        def stream():
            so_far = {"promptTokenCount": usage.prompt, "totalTokenCount": usage.prompt}
            yield from (_data(response([part], so_far)) if part else b"\r\n" for part in parts())
            match reply.broken:
                case "drops":
                    raise ConnectionAbortedError
                case "fails":
                    yield _data(self.error_body(Refusal("The model is overloaded. Please try again later.", 503)))
                case None:
                    yield _data(response([last], counts, finishReason=finish))

        if "streamGenerateContent" in request.path:
            return Raw(stream())
        return whole(response([*filter(None, parts()), last], counts, finishReason=finish))


def _data(body):
    return f"data: {json.dumps(body)}\r\n\r\n".encode()


def _camel(fields):
    """The service takes either spelling of a field."""
    return {to_camel(key) if "_" in key else key: value for key, value in fields.items()}


def _unknown(name, place):
    return Refusal(f"Invalid JSON payload received. Unknown name \"{name}\" at '{place}': Cannot find field.")


def _check_shape(body):
    for key, value in body.items():
        if key in PLAIN_FIELDS:
            continue
        if key not in FIELDS:
            raise _unknown(key, "")
        for at, each in enumerate(value if isinstance(value, list) else [value]):
            for fault in faults(each, "google-genai", f"google.genai.types:{FIELDS[key]}", at=(key, at)):
                if fault.kind == "unknown":
                    raise _unknown(fault.path[-1], fault.indexed.rpartition(".")[0])
                raise Refusal(f"Invalid value at '{fault.indexed}'")


def _offer(request, function):
    name = function["name"]
    if not re.fullmatch(r"[a-zA-Z_][\w.:-]{0,127}", name, re.ASCII):
        raise Refusal(f"function_declarations.name: Invalid function name: {name}")
    if name in request.tools:
        raise Refusal(f"Duplicate function declaration found: {name}")
    if function.keys() >= {"parameters", "parametersJsonSchema"}:
        raise Refusal(f"{name}: parameters and parameters_json_schema must not both be set")
    for schema in subschemas(function.get("parameters")):
        for key in schema.keys() & ONLY_ON_VERTEX:
            raise _unknown(key, f"{name}.parameters")
        if schema.get("type", "").lower() == "array" and "items" not in schema:
            raise Refusal(f"{name}.parameters.items: missing field.")
        if {*schema.get("required", [])} - {*schema.get("properties", {})}:
            raise Refusal(f"{name}.parameters.required: property is not defined")
        for each in schema.get("properties", {}):
            if not re.fullmatch(r"[a-zA-Z_]\w{0,63}", each, re.ASCII):
                raise Refusal(f"{name}.parameters.properties: Invalid parameter name: {each}")
    request.offer(name, function.get("parameters") or function.get("parametersJsonSchema", {}), function)


def _check_order(turns):
    if not turns:
        raise Refusal("* GenerateContentRequest.contents: contents is not specified")
    for (before, earlier), (role, parts) in pairwise([(None, []), *turns, ("user", None)]):
        if role not in ("user", "model"):
            raise Refusal("Please use a valid role: user, model.")
        if parts == []:
            raise Refusal("* GenerateContentRequest.contents.parts: contents.parts must not be empty.")
        calls = [part["functionCall"]["name"] for part in earlier if "functionCall" in part]
        results = [part["functionResponse"]["name"] for part in parts or [] if "functionResponse" in part]
        if results and not calls:
            raise Refusal("Please ensure that function response turn comes immediately after a function call turn.")
        if sorted(calls) != sorted(results):
            raise Refusal(
                "Please ensure that the number of function response parts is equal to the number of function call "
                "parts of the function call turn."
            )
        if before != "user" and any("functionCall" in part for part in parts or []):
            raise Refusal(
                "Please ensure that function call turn comes immediately after a user turn or after a function "
                "response turn."
            )


def _check_signed(turns):
    """Each step since the user last spoke must bring back the signature of its first call."""
    for role, parts in reversed(turns):
        if role == "user" and not any("functionResponse" in part for part in parts):
            return
        if (first := next((part for part in parts if "functionCall" in part), None)) and not first.get(
            "thoughtSignature"
        ):
            raise Refusal(
                "Function call is missing a thought_signature in functionCall parts. Additional data, function call "
                f"`default_api:{first['functionCall']['name']}`."
            )
