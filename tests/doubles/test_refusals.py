"""Each double takes a good conversation, and refuses it with any one fault that the real service refuses."""

import http.client
import json

import pytest

from tests.doubles import Chat, DeepSeek, Gemini, Messages, Mistral, Ollama, Qwen, Responses
from tests.doubles.messages import BINDING, INLINE_TOOLS
from tests.doubles.shapes import faults
from vamp.scripted import Reply, ScriptedModel

GONE = object()
LONG = "Be brief. " * 2000
MARK = {"type": "ephemeral"}
MARKED = {"type": "text", "text": "Go.", "cache_control": MARK}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "end": {"type": "integer"}}}
LOOK = {"name": "look", "parameters": SCHEMA}
GO = {"role": "user", "content": "Go."}


class Talk:
    """A conversation whose first reply has had its result, as a correct client sends it."""

    def __init__(self, double):
        self.double = double
        self.headers = {"authorization": f"Bearer {double.key}", "x-goog-api-key": double.key}
        self.headers["anthropic-version"] = "2023-06-01"
        self.name = double.model.partition("/")[2]
        double.script = lambda _: Reply("Looking.", [("look", {"path": "a"})], "Hm.")
        getattr(self, "chat" if isinstance(double, Chat) else type(double).__name__.lower())()

    def send(self, changes=None):
        """`changes` maps dotted paths to new values."""
        body = json.loads(json.dumps(self.body))
        for path, value in (changes or {}).items():
            *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
            node = body
            for step in steps:
                node = node[step]
            if value is GONE:
                del node[last]
            elif last == len(node):
                node.append(value)
            else:
                node[last] = value
        connection = http.client.HTTPConnection(*self.double.server_address)
        connection.request("POST", self.path, json.dumps(body), self.headers)
        with connection.getresponse() as response:
            self.status, self.request, text = response.status, self.double.requests[-1], response.read()
        connection.close()
        return json.loads(text)

    def messages(self):
        self.path, tools = "/v1/messages", [{"name": "look", "input_schema": SCHEMA}]
        self.body = {"model": self.name, "max_tokens": 2000, "system": LONG, "tools": tools, "messages": [GO]}
        self.body |= {"thinking": {"type": "adaptive", "display": "summarized"}, "cache_control": MARK}
        self.first = self.send()
        result = {"type": "tool_result", "tool_use_id": self.first["content"][2]["id"], "content": "Seen."}
        said = {"role": "assistant", "content": self.first["content"]}
        self.body["messages"] += [said, {"role": "user", "content": [result]}]

    def responses(self):
        self.path, tools = "/v1/responses", [LOOK | {"type": "function", "strict": False}]
        self.body = {"model": self.name, "instructions": LONG, "tools": tools, "input": [GO], "store": False}
        self.first = self.send()
        result = {"type": "function_call_output", "call_id": self.first["output"][2]["call_id"], "output": "Seen."}
        self.body["input"] += [*self.first["output"], result]

    def chat(self):
        self.path, tools = "/v1/chat/completions", [{"type": "function", "function": LOOK}]
        self.body = {"model": self.name, "tools": tools, "messages": [{"role": "system", "content": LONG}, GO]}
        self.first = self.send()
        said = self.first["choices"][0]["message"]
        del said["tool_calls"][0]["index"]
        if not isinstance(self.double, DeepSeek | Qwen) and (thought := said.pop("reasoning_content")):
            said["content"] = self.double.thought(thought)["content"]
        result = {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "Seen."}
        self.body["messages"] += [said, result]

    def gemini(self):
        self.path = f"/v1beta/models/{self.name}:generateContent"
        self.body = {"system_instruction": {"parts": [{"text": LONG}]}, "tools": [{"function_declarations": [LOOK]}]}
        self.body["contents"] = [{"role": "user", "parts": [{"text": "Go."}]}]
        self.first = self.send()
        said = {"role": "model", "parts": self.first["candidates"][0]["content"]["parts"][:2]}
        result = {"function_response": {"name": "look", "response": {"content": "Seen."}}}
        self.body["contents"] += [said, {"role": "user", "parts": [result]}]

    def ollama(self):
        self.path = "/api/chat"
        self.body = {"model": self.name, "stream": False, "options": {"num_ctx": 8192}}
        self.body["messages"] = [{"role": "system", "content": LONG}, GO]
        self.first = self.send()
        self.body["messages"] += [self.first["message"], {"role": "tool", "content": "Seen."}]


REFUSED = {
    Messages: [
        ({"reasoning_effort": "low"}, "reasoning_effort: Extra inputs"),
        ({"max_tokens": GONE}, "max_tokens: Field required"),
        ({"max_tokens": 200_000}, "maximum allowed"),
        ({"temperature": 0}, "deprecated"),
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, "not supported"),
        ({"model": "claude-haiku-4-5"}, "adaptive thinking is not supported"),
        ({"thinking.block_binding": {}}, "block_binding: Extra inputs"),
        ({"messages.1.content.1.provider_specific_fields": {}}, "Extra inputs"),
        ({"messages.1.content.1.text": " "}, "non-whitespace"),
        ({"messages.1.content.0.thinking": "Ha."}, "Invalid `signature`"),
        ({"messages.1.content.2.id": "a.1", "messages.2.content.0.tool_use_id": "a.1"}, "should match pattern"),
        ({"messages.2.content": "Well?"}, "without `tool_result`"),
        ({"messages.2.content.0.tool_use_id": "other"}, "unexpected `tool_use_id`"),
        ({"messages.3": {"role": "assistant", "content": "So"}}, "prefill"),
        ({"messages.3": {"role": "user", "content": []}}, "non-empty content"),
        ({"messages.3": {"role": "user", "content": [MARKED] * 4}}, "maximum of 4"),
        ({"messages.3": {"role": "user", "content": [MARKED]}, "cache_control.ttl": "1h"}, "must not come after"),
        ({"tools.0.input_schema.properties.$top": {}}, "Property keys"),
        ({"tools.0.input_schema.oneOf": []}, "at the top level"),
        ({"system": "Plan."}, "bound to a different conversation"),
        ({"tools.0.description": "Looks."}, "bound to a different conversation"),
        ({"messages.0.content": "A recap."}, "bound to a different conversation"),
    ],
    Responses: [
        ({"max_tokens": 100}, "Unknown parameter: 'max_tokens'"),
        ({"input.3.index": 0}, "Unknown parameter: 'input[3].index'"),
        ({"temperature": 0}, "Unsupported parameter"),
        ({"prompt_cache_key": "k" * 65}, "too long"),
        ({"tools.0.strict": True}, "additionalProperties"),
        ({"input.1.encrypted_content": GONE}, "not persisted"),
        ({"input.1.encrypted_content": "gAAAA"}, "could not be verified"),
        ({"input.1": GONE}, "without its required 'reasoning' item"),
        ({"input.2": GO}, "without its required following item"),
        ({"input.3.id": "call_1"}, "begins with 'fc'"),
        ({"input.4": GONE}, "No tool output found"),
        ({"input.3": GONE}, "No tool call found"),
        ({"input.2": {"role": "assistant", "content": [{"type": "input_text", "text": "So."}]}}, "'input_text'"),
    ],
    Chat: [
        ({"messages.2.reasoning_content": "Hm."}, "Unknown parameter"),
        ({"messages.3": GO}, "did not have response messages"),
        ({"messages.2": GO}, "must be a response"),
        ({"messages.2.tool_calls.0.id": "a" * 41, "messages.3.tool_call_id": "a" * 41}, "too long"),
        ({"messages.2.tool_calls.0.function.name": "a b"}, "does not match"),
        ({"messages.1.content": None}, "messages[1].content"),
        ({"tools": []}, "Invalid 'tools'"),
        ({"tools": GONE, "tool_choice": "none"}, "only allowed when"),
        ({"tools.0.function.parameters.properties.path.type": "array"}, "missing items"),
    ],
    DeepSeek: [({"messages.2.reasoning_content": GONE}, "must be passed back")],
    Qwen: [
        ({"messages.4": {"role": "system", "content": "Plan."}}, "at the beginning"),
        ({"messages.2.tool_calls.0.function.arguments": "{"}, "JSON format"),
    ],
    Mistral: [
        ({"messages.4": GO}, "Unexpected role 'user' after role 'tool'"),
        ({"messages.2.reasoning_content": "Hm."}, "Extra inputs"),
        ({"messages.2.tool_calls.0.id": "call_1", "messages.3.tool_call_id": "call_1"}, "length of 9"),
    ],
    Gemini: [
        ({"reasoning_effort": "low"}, "Unknown name"),
        ({"contents.1.parts.1.thoughtSignature": GONE}, "missing a thought_signature"),
        ({"contents.1.parts.1.thoughtSignature": "b3RoZXI="}, "Corrupted"),
        ({"contents.2": GONE}, "number of function response parts"),
        ({"contents.0": GONE}, "immediately after a user turn"),
        ({"contents.2.parts.0.function_response.response.$ref": "#/a"}, "referenced name"),
        ({"contents.0.parts": []}, "must not be empty"),
        ({"tools.0.function_declarations.0.parameters.properties.path.oneOf": []}, "oneOf"),
        ({"tools.0.function_declarations.0.parameters.additionalProperties": False}, "additionalProperties"),
        ({"tools.0.function_declarations.0.parameters.properties.end.enum": [1]}, "Invalid value"),
        ({"tools.0.function_declarations.0.parameters.properties.$top": {}}, "Invalid parameter name"),
    ],
    Ollama: [
        ({"messages.2.tool_calls.0.function.arguments": "{}"}, "cannot unmarshal"),
        ({"messages.1.images": ["data:image/png;base64,AA=="]}, "illegal base64"),
        ({"options": GONE, "truncate": False}, "exceeds the context length"),
    ],
}
LOST = [
    (Messages, {"messages.1.content.0": GONE}, "reasoning"),
    (Responses, {"input.2.phase": GONE}, "phase"),
    (Responses, {"store": GONE}, "stored"),
    (Qwen, {"messages.2.reasoning_content": GONE}, "reasoning"),
    (Mistral, {"messages.2.content": "Looking."}, "reasoning"),
    (Ollama, {"messages.2.thinking": GONE}, "reasoning"),
    (Ollama, {"options": GONE}, "cut"),
    (Ollama, {"num_ctx": 8192}, "ignored"),
]


@pytest.mark.parametrize("kind", REFUSED)
def test_a_good_request_is_taken_and_each_fault_is_refused(kind):
    with kind() as double:
        talk = Talk(double)
        talk.send()
        assert (double.refusals, double.losses, talk.request.step) == ([], [], 1)
        assert talk.request.cached == double.requests[0].tokens
        for changes, why in REFUSED[kind]:
            assert why in json.dumps(talk.send(changes)), changes
            assert talk.status in (400, 404, 422)


@pytest.mark.parametrize("kind", [each for each in REFUSED if each is not Ollama])
def test_a_wrong_key_and_a_prompt_that_is_too_long_are_refused(kind):
    with kind() as double:
        talk = Talk(double)
        double.window = 1000
        talk.send()
        double.key = "another"
        talk.send()
    too_long, wrong_key = double.refusals
    assert ("key" in too_long, "key" in wrong_key) == (False, True)


@pytest.mark.parametrize(("kind", "changes", "loss"), LOST)
def test_what_is_lost_in_silence_is_noted(kind, changes, loss):
    with kind() as double:
        Talk(double).send(changes)
    assert not double.refusals
    assert loss in double.losses[0]


@pytest.mark.parametrize(
    ("kind", "package", "name"),
    [
        (Gemini, "google-genai", "google.genai.types:GenerateContentResponse"),
        (Ollama, "ollama", "ollama._types:ChatResponse"),
    ],
)
def test_replies_are_of_the_sdks_types(kind, package, name):
    with kind() as double:
        found = faults(Talk(double).first, package, name)
    assert [fault for fault in found if fault.path[-1] not in ("id", "index")] == []


def test_claude_drops_thinking_that_is_bound_to_another_prefix_when_asked_to():
    with Messages() as double:
        talk = Talk(double)
        talk.headers["anthropic-beta"] = BINDING
        reply = talk.send({"system": "Plan.", "thinking.block_binding": {"prefix_mismatch_behavior": "drop_block"}})
    assert [each["reason"] for each in reply["input_transformations"]] == ["prefix_binding_mismatch"]
    assert talk.request.of("reasoning") == []


def test_claude_takes_a_new_tool_in_a_message_with_its_cache_intact():
    tool = {"type": "tool_definition", "definition": {"name": "new", "input_schema": SCHEMA}}
    added = {"messages.3": {"role": "system", "content": [{"type": "tool_addition", "tool": tool}]}}
    with Messages() as double:
        talk = Talk(double)
        assert "error" in talk.send(added)
        talk.headers["anthropic-beta"] = INLINE_TOOLS
        usage = talk.send(added)["usage"]
    assert [*talk.request.tools] == ["look", "new"]
    assert usage["cache_read_input_tokens"] == talk.first["usage"]["cache_creation_input_tokens"] > 0


def test_claude_caches_only_up_to_a_marker_and_looks_back_twenty_blocks():
    far = {"role": "user", "content": [{"type": "text", "text": "More."}] * 20}
    with Messages() as double:
        talk = Talk(double)
        for changes in ({"cache_control": GONE}, {"messages.3": far}):
            assert talk.send(changes)["usage"]["cache_read_input_tokens"] == 0


def test_claude_hides_its_thinking_unless_asked_for_it():
    with Messages() as double:
        assert Talk(double).send({"thinking.display": GONE})["content"][0]["thinking"] == ""


def test_openai_fills_every_argument_unless_strict_is_turned_off():
    with Responses() as double:
        talk = Talk(double)
        calls = [reply["output"][-1] for reply in (talk.first, talk.send({"tools.0.strict": GONE}))]
    assert [json.loads(call["arguments"]) for call in calls] == [{"path": "a"}, {"path": "a", "end": 0}]


def test_the_scripted_model_refuses_a_call_without_a_result():
    call = {"id": "one", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    with ScriptedModel() as model:
        connection = http.client.HTTPConnection(*model.server_address)
        body = {"messages": [GO, {"role": "assistant", "tool_calls": [call]}, GO]}
        connection.request("POST", "/v1/chat/completions", json.dumps(body))
        assert connection.getresponse().status == 400
        connection.close()
