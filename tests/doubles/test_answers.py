"""The doubles answer as the vendors' own SDKs expect, and LiteLLM reads one script alike from all."""

import json

import pytest

from tests.doubles import ALL, Chat, Messages, Responses
from tests.support.driver import KEY
from vamp.activities.models.library import litellm
from vamp.scripted import Reply, error

CALLS = [("look", {"path": "a"}), ("look", {"path": "b"})]
LOOK = {"name": "look", "parameters": {"type": "object", "properties": {"path": {"type": "string"}}}}


async def ask(double, **more):
    model = double.model.replace("ollama/", "ollama_chat/")
    if isinstance(double, Responses):
        model = model.replace("/", "/responses/")
    tools = [{"type": "function", "function": LOOK}]
    messages = [{"role": "user", "content": "Look."}]
    return await litellm.acompletion(
        model, messages, api_base=double.url, api_key=KEY, tools=tools, max_retries=0, **more
    )


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("kind", ALL)
async def test_one_script_reads_alike_from_each(kind, stream):
    usage = {"prompt_tokens": 700, "completion_tokens": 30}
    with kind(lambda _: Reply(["Loo", "", "king."], CALLS, "Hm.", usage=usage)) as double:
        if stream:
            chunks = await ask(double, stream=True, stream_options={"include_usage": True})
            response = litellm.stream_chunk_builder([chunk async for chunk in chunks])
        else:
            response = await ask(double)
    messages = [choice.message for choice in response.choices]
    calls = [call.function for message in messages for call in message.tool_calls or []]
    assert "".join(message.content or "" for message in messages) == "Looking."
    assert [(call.name, json.loads(call.arguments)) for call in calls] == CALLS
    assert (response.usage.prompt_tokens, response.usage.completion_tokens) == (700, 30)


@pytest.mark.parametrize("kind", [Messages, Responses, Chat])
async def test_a_scripted_error_comes_in_the_providers_own_form(kind):
    with kind(lambda _: error(429, "Slow down.")) as double, pytest.raises(litellm.RateLimitError, match="Slow down"):
        await ask(double)
