"""OpenAI's Responses API."""

from itertools import count

from tests.doubles.double import LEAST_CACHED, Refusal, as_json, digest, event, halves, whole
from tests.doubles.openai import OpenAI, check_function, check_length, check_name
from tests.doubles.shapes import faults
from vamp.scripted import Raw, pieces

PARAMS = "openai.types.responses.response_create_params:ResponseCreateParamsStreaming"
OPTIONAL = ("strict", "detail", "annotations", "status", "id")
ID_PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc", "custom_tool_call": "ctc"}
EMPTY = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


class Responses(OpenAI):
    model = "openai/gpt-5.6"

    def __init__(self, script=None):
        super().__init__(script)
        self.stored = set()  # the ids of items that the service keeps
        self._reasoning_of, self._sealed, self._phased = {}, set(), set()

    def read(self, request):
        self.admit(request, "/responses")
        body = request.body
        for fault in faults(body | {"stream": True}, "openai", PARAMS, optional=OPTIONAL):
            raise self.misshapen(fault)
        if body.get("temperature", 1) != 1 and self.thinks(request):
            raise Refusal("Unsupported parameter: 'temperature' is not supported with this model.", param="temperature")
        if body.get("reasoning") and request.model.startswith("gpt-4"):
            raise Refusal("Unsupported parameter: 'reasoning.effort' is not supported with this model.")
        if (body.get("max_output_tokens") or 16) < 16:
            raise Refusal("Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.")
        check_length(body.get("prompt_cache_key") or "", 64, "prompt_cache_key")
        if body.get("store") is not False:
            request.losses.append("the conversation is stored")
        request.strict, request.custom = set(), set()
        _offer(request, body.get("tools", []), "tools")
        if body.get("instructions"):
            request.add("system", "text", body["instructions"])
        items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        self._check_items(items)
        for at, item in enumerate(items):
            self._read_item(request, item, f"input[{at}]")

    def thinks(self, request):
        return not request.model.startswith("gpt-4") and (request.body.get("reasoning") or {}).get("effort") != "none"

    def use_cache(self, request):
        super().use_cache(request, request.body.get("prompt_cache_key"))
        request.written = request.tokens - request.cached if request.tokens >= LEAST_CACHED else 0

    def too_long(self, tokens):
        message = "Your input exceeds the context window of this model. Please adjust your input and try again."
        return Refusal(message, param="input", code="context_length_exceeded")

    def _check_items(self, items):
        ids, calls, answered = [item["id"] for item in items if item.get("id")], [], set()
        for at, item in enumerate(items):
            kind, id = item.get("type", "message"), item.get("id")
            if id and not id.startswith(prefix := ID_PREFIXES.get(kind, "")):
                raise Refusal(f"Invalid 'input[{at}].id': '{id}'. Expected an ID that begins with '{prefix}'.")
            if ids.count(id) > 1:
                raise Refusal(f"Duplicate item found with id {id}. Remove duplicate items from your input.")
            if (needed := self._reasoning_of.get(id)) and needed not in ids:
                raise Refusal(
                    f"Item '{id}' of type '{kind}' was provided without its required 'reasoning' item: '{needed}'."
                )
            if kind == "reasoning" and not any(_is_output(each) for each in items[at + 1 : at + 2]):
                raise Refusal(f"Item '{id}' of type 'reasoning' was provided without its required following item.")
            if kind.endswith("_call"):
                check_length(item["call_id"], 64, f"input[{at}].call_id")
                calls.append(item["call_id"])
            elif kind.endswith("_call_output"):
                if item.get("call_id") not in calls:
                    raise Refusal(f"No tool call found for function call output with call_id {item.get('call_id')}.")
                answered.add(item["call_id"])
        for id in calls:
            if id not in answered:
                raise Refusal(f"No tool output found for function call {id}.", param="input")

    def _read_item(self, request, item, path):
        match item.get("type", "message"):
            case "message":
                role = "system" if item["role"] == "developer" else item["role"]
                _read_content(request, role, item["content"], f"{path}.content")
                if (
                    role == "assistant"
                    and (request.model, request.parts[-1].text) in self._phased
                    and not item.get("phase")
                ):
                    request.losses.append(f"{path} has lost its phase")
            case "reasoning":
                if not (sealed := item.get("encrypted_content")) and item.get("id") not in (None, *self.stored):
                    raise Refusal(
                        f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` is set to "
                        "false. Try again with `store` set to true, or remove this item from your input.",
                        404,
                    )
                if sealed and sealed not in self._sealed:
                    message = f"The encrypted content for item {item.get('id')} could not be verified."
                    raise Refusal(message, code="invalid_encrypted_content")
                request.add("assistant", "reasoning", "".join(each["text"] for each in item["summary"]))
            case "function_call" | "custom_tool_call":
                check_name(item["name"], f"{path}.name")
                request.add("assistant", "call", item.get("arguments", item.get("input")), item["name"])
            case "function_call_output" | "custom_tool_call_output":
                _read_content(request, "user", item["output"], f"{path}.output", "result", item["call_id"])
            case "additional_tools":
                _offer(request, item["tools"], f"{path}.tools")
            case other:
                request.add("user", other, item)

    def answer(self, reply, request, usage):
        body, output, numbers = request.body, [], count()
        tier = body.get("service_tier") if body.get("service_tier") in ("flex", "priority") else "default"
        response = {"id": self.new_id("resp_"), "object": "response", "created_at": 0, "model": request.model}
        response |= {"status": "in_progress", "output": output, "error": None, "incomplete_details": None}
        response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "service_tier": tier}
        counts = {
            "input_tokens": usage.prompt,
            "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": usage.written},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": usage.prompt + usage.output,
        }
        end = {"status": "completed", "usage": counts}
        if reply.finish not in (None, "stop", "tool_calls"):
            end |= {
                "status": "incomplete",
                "incomplete_details": {"reason": INCOMPLETE.get(reply.finish, reply.finish)},
            }

        def send(type, **fields):
            return event(type if type == "keepalive" else f"response.{type}", sequence_number=next(numbers), **fields)

        def stream():
            yield send("created", response=response) + send("in_progress", response=response)
            yield from self._output(reply, request, output, send)
            match reply.broken:
                case "drops":
                    raise ConnectionAbortedError
                case "fails":
                    error = {"code": "server_error", "message": "An error occurred while processing your request."}
                    yield send("failed", response=response | {"status": "failed", "error": error})
                case None:
                    yield send(end["status"], response=response | end)

        if body.get("stream"):
            return Raw(stream())
        list(stream())
        return whole(response | end)

    def _output(self, reply, request, output, send):
        """The events of each item. `output` gets the items themselves."""

        def start(type, **fields):
            output.append({"id": self.new_id(f"{ID_PREFIXES[type]}_"), "type": type} | fields)
            if output[0]["type"] == "reasoning" and type != "reasoning":
                self._reasoning_of[output[-1]["id"]] = output[0]["id"]
            if request.body.get("store") is not False:
                self.stored.add(output[-1]["id"])
            return send("output_item.added", output_index=len(output) - 1, item=output[-1])

        def within(type, **fields):
            return send(type, item_id=output[-1]["id"], output_index=len(output) - 1, **fields)

        def done(**fields):
            output[-1] |= fields
            return send("output_item.done", output_index=len(output) - 1, item=output[-1])

        def write(source, holder, name, part, **place):
            yield within(f"{holder}.added", part=part, **place)
            more = {"logprobs": []} if name == "output_text" else {}
            for piece in pieces(source):
                part["text"] += piece
                yield within(f"{name}.delta", delta=piece, **place, **more) if piece else send("keepalive")
            yield within(f"{name}.done", text=part["text"], **place, **more)
            yield within(f"{holder}.done", part=part, **place)

        if reply.reasoning and self.thinks(request):
            yield start("reasoning", summary=[], encrypted_content="gAAAA")  # not yet whole
            part = {"type": "summary_text", "text": ""}
            if shown := (request.body.get("reasoning") or {}).get("summary"):
                yield from write(
                    reply.reasoning, "reasoning_summary_part", "reasoning_summary_text", part, summary_index=0
                )
            else:
                yield from (send("keepalive") for _ in pieces(reply.reasoning))
            self._sealed.add(sealed := f"gAAAA{digest(output[-1]['id'])}")
            yield done(summary=[part] if shown else [], encrypted_content=sealed)
        if reply.text:
            phase = "commentary" if reply.calls else "final_answer"
            yield start("message", role="assistant", status="in_progress", content=[], phase=phase)
            part = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
            yield from write(reply.text, "content_part", "output_text", part, content_index=0)
            self._phased.add((request.model, part["text"]))
            yield b"" if reply.broken and not reply.calls else done(status="completed", content=[part])
        for name, args in reply.calls:
            if name in request.custom:
                kind, key, [text] = "custom_tool_call", "input", [args] if isinstance(args, str) else args.values()
            else:
                filled = (
                    _blanks(request.tools[name]) | args if name in request.strict and isinstance(args, dict) else args
                )
                kind, key, text = "function_call", "arguments", as_json(filled)
            yield start(kind, call_id=self.new_id("call_"), name=name, status="in_progress", **{key: ""})
            yield from (within(f"{kind}_{key}.delta", delta=piece) for piece in halves(text))
            yield within(f"{kind}_{key}.done", name=name, **{key: text}) + done(status="completed", **{key: text})


def _is_output(item):
    return item.get("role") == "assistant" or item.get("type") in ID_PREFIXES.keys() - {"message"}


def _offer(request, tools, path):
    for at, tool in enumerate(tools):
        if tool["type"] == "function":
            check_function(tool, f"{path}[{at}]")
            if tool.get("strict") is not False:
                request.strict.add(tool["name"])
        elif tool["type"] == "custom":
            request.custom.add(tool["name"])
        request.offer(tool.get("name", tool["type"]), tool.get("parameters") or {}, tool)


def _blanks(schema):
    """What a model writes for the arguments that it has no use for, when it must write them all."""
    kinds = {name: each.get("anyOf", [each])[0].get("type") for name, each in schema.get("properties", {}).items()}
    return {name: EMPTY.get(kind[0] if isinstance(kind, list) else kind) for name, kind in kinds.items()}


def _read_content(request, role, content, path, kind="text", name=""):
    if isinstance(content, str):
        return request.add(role, kind, content, name)
    for at, part in enumerate(content):
        if (role == "assistant") != (part["type"] in ("output_text", "refusal")):
            raise Refusal(f"Invalid value: '{part['type']}'.", param=f"{path}[{at}]", code="invalid_value")
        if part["type"] == "input_image":
            request.add(role, "image", part["image_url"].partition("base64,")[2])
        else:
            request.add(role, kind, part.get("text", part), name)
