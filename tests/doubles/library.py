"""Calls a double through LiteLLM alone, with none of vamp's own requests."""

from tests.doubles import Responses
from vamp.activities.models.library import litellm


async def complete(double, schema, **more):
    model = double.model.replace("ollama/", "ollama_chat/")
    return await litellm().acompletion(
        model.replace("/", "/responses/") if isinstance(double, Responses) else model,
        [{"role": "user", "content": "Look."}],
        tools=[{"type": "function", "function": {"name": "look", "parameters": schema}}],
        api_base=double.url,
        api_key=double.key,
        max_retries=0,
        **more,
    )
