"""The one place that imports LiteLLM. The import takes seconds, so it waits for the first use."""

import asyncio
import logging
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

import httpx

from vamp.activities.models.network import certificates
from vamp.protocol.errors import UsageError
from vamp.settings.models.catalogue import catalogue


@cache
def litellm() -> Any:
    os.environ.update(
        # Without these, the import fetches files from the network and loads a `.env` file.
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
        LITELLM_MODE="PRODUCTION",
        # OpenAI-compatible servers then get the same kind of client as the others, and get it faster.
        EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER="True",
    )
    warnings.filterwarnings("ignore", "(?s).*(`ReadOnly` qualifier|`ResponseAPIUsage`)")  # about LiteLLM's own types
    import litellm

    litellm.suppress_debug_info = True
    litellm.drop_params = True  # leaves out what a provider doesn't take, such as `parallel_tool_calls`
    litellm.modify_params = True  # turns thinking off for a call that goes on from another vendor's tool call
    litellm.disable_streaming_logging = True  # vamp has no loggers
    litellm.disable_token_counter = True  # providers report the counts
    for name in ("LiteLLM", "LiteLLM Proxy", "LiteLLM Router"):  # they log providers' errors, and some quote the key
        logging.getLogger(name).disabled = True
    return litellm


@cache
def introduce(model: str) -> None:
    """Of a local model. At every call, LiteLLM would search long for its price, or ask Ollama's default address."""
    provider, known = model.partition("/")[0], litellm().model_cost
    known.setdefault(
        model, {"litellm_provider": provider, "mode": "chat", "input_cost_per_token": 0, "output_cost_per_token": 0}
    )


def client_on(transport: httpx.AsyncBaseTransport) -> Any:
    """What LiteLLM takes as `client`."""
    litellm()
    from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

    return AsyncHTTPHandler(transport=transport)


def warm_up() -> None:
    """Builds what the first call would have to, and reaches no server. It blocks."""

    async def rehearse() -> None:
        chunk = b'data: {"choices": [{"delta": {"content": "!"}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'
        client = client_on(httpx.MockTransport(lambda _: httpx.Response(200, content=chunk)))
        nowhere = {"api_base": "http://rehearsal.invalid", "api_key": "none", "client": client}
        messages = [{"role": "user", "content": "?"}]
        async for _ in await litellm().acompletion("openai/gpt-4o", messages, stream=True, **nowhere):
            pass

    catalogue()
    with suppress(UsageError):  # the call that needs them says so
        certificates(os.environ)
    with ThreadPoolExecutor() as thread:  # the caller may have a loop running
        thread.submit(asyncio.run, rehearse()).result()
