"""The one place that imports LiteLLM. The import takes seconds, so the worker does it while Temporal starts."""

import asyncio
import logging
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

# Without these, the import fetches files from the network and loads a `.env` file.
os.environ.update(
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_MODE="PRODUCTION",
)

import litellm
from litellm.litellm_core_utils.core_helpers import _FINISH_REASON_MAP
from litellm.litellm_core_utils.litellm_logging import Logging
from litellm.llms.custom_httpx.http_handler import get_ssl_configuration
from litellm.llms.openai.chat import gpt_transformation
from openai import _base_client
from pydantic_core import from_json, to_json

from vamp.settings.models.catalogue import catalogue

__all__ = ["BROKE_OFF", "complete", "litellm", "warm_up"]

BROKE_OFF = "finish_reason_unspecified"  # of the finish reasons that its types allow, one that it has no use for

litellm.suppress_debug_info = True
litellm.drop_params = True  # leaves out what a provider doesn't take, such as `parallel_tool_calls`
litellm.modify_params = True  # turns thinking off for a call that goes on from another vendor's tool call
# It would load a tokenizer, to count what providers report anyway.
litellm.disable_token_counter = True
litellm.main.encoding = SimpleNamespace(encode=lambda text, **_: range(len(text) // 4))
# It would report these failures as `stop`, and half a reply would pass for an answer.
_FAILURES = ("error", "ERROR", "network_error", "insufficient_system_resource", "MALFORMED_RESPONSE", BROKE_OFF)
_FINISH_REASON_MAP.update(dict.fromkeys(_FAILURES, BROKE_OFF), MALFORMED_FUNCTION_CALL="malformed_function_call")
warnings.filterwarnings("ignore", message=".*`ReadOnly` qualifier")  # pydantic's, about LiteLLM's own types
logging.getLogger("LiteLLM").disabled = True  # it would log providers' errors, and some of them quote the key
_sanitize = gpt_transformation.tool_with_sanitized_parameters


@lru_cache(maxsize=1024)
def _sanitized(tool: bytes, how: object) -> Any:
    return _sanitize(from_json(tool), how)


# It would walk each tool's schema anew for every request.
gpt_transformation.tool_with_sanitized_parameters = lambda tool, how: _sanitized(to_json(tool), how)
vars(_base_client)["openapi_dumps"] = to_json  # OpenAI's client would first search the request for large images


class _Unlogged(Logging):  # type: ignore[misc]
    """LiteLLM copies, prices and describes each call for loggers that vamp doesn't have."""

    def _skip(self, *_: object, **__: object) -> None:
        pass

    async def _skip_async(self, *_: object, **__: object) -> None:
        pass

    pre_call = post_call = response_cost_calculator = success_handler = failure_handler = _skip
    dispatch_success_handlers = async_success_handler = async_failure_handler = _skip_async


async def complete(**arguments: Any) -> Any:
    """`litellm.acompletion`, without its bookkeeping."""
    model = arguments["model"]
    log = _Unlogged(model, [], arguments.get("stream"), "acompletion", datetime.now(), "", "")
    log.update_environment_variables(
        model=model, optional_params={}, litellm_params={"api_base": ""}, stream_options=arguments.get("stream_options")
    )
    return await litellm.acompletion(**arguments, litellm_logging_obj=log)


def warm_up() -> None:
    """Builds what the first call would have to, and reaches no server. It blocks."""

    async def rehearse() -> None:
        messages = [{"role": "user", "content": "?"}]
        async for _ in await complete(model="openai/gpt-4o", messages=messages, stream=True, mock_response="!"):
            pass

    catalogue()
    get_ssl_configuration()
    with ThreadPoolExecutor() as thread:  # the caller may have a loop running
        thread.submit(asyncio.run, rehearse()).result()
