"""LiteLLM reads one script alike from each double."""

import json

import pytest

from tests.doubles import ALL, Chat, Messages, Responses
from tests.doubles.library import complete
from vamp.activities.models.library import litellm
from vamp.scripted import Reply, error

CALLS = [("look", {"path": "a"}), ("look", {"path": "b"})]
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("kind", ALL)
async def test_one_script_reads_alike_from_each(kind, stream):
    usage = {"prompt_tokens": 700, "completion_tokens": 30}
    with kind(lambda _: Reply(["Loo", "", "king."], CALLS, "Hm.", usage=usage)) as double:
        if stream:
            chunks = await complete(double, SCHEMA, stream=True, stream_options={"include_usage": True})
            response = litellm().stream_chunk_builder([chunk async for chunk in chunks])
        else:
            response = await complete(double, SCHEMA)
    messages = [choice.message for choice in response.choices]
    calls = [call.function for message in messages for call in message.tool_calls or []]
    assert "".join(message.content or "" for message in messages) == "Looking."
    assert [(call.name, json.loads(call.arguments)) for call in calls] == CALLS
    assert (response.usage.prompt_tokens, response.usage.completion_tokens) == (700, 30)


@pytest.mark.parametrize("kind", [Messages, Responses, Chat])
async def test_a_scripted_error_comes_in_the_providers_own_form(kind):
    with kind(lambda _: error(429, "Slow down.")) as double, pytest.raises(litellm().RateLimitError, match="Slow down"):
        await complete(double, SCHEMA)
