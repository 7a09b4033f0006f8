"""The one place that imports LiteLLM. The import takes seconds, so the worker does it while Temporal starts."""

import logging
import os

# Without these, the import fetches files from the network and loads a `.env` file.
os.environ.update(
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_MODE="PRODUCTION",
)

import litellm

__all__ = ["litellm", "warm_up"]

litellm.suppress_debug_info = True
litellm.drop_params = True  # leaves out what a provider doesn't take, such as `parallel_tool_calls`
litellm.modify_params = True  # turns thinking off for a call that goes on from another vendor's tool call
litellm.disable_hf_tokenizer_download = True
logging.getLogger("LiteLLM").disabled = True  # it would log providers' errors, and some of them quote the key


def warm_up() -> None:
    """Does ahead of time what the first call would. Call it off the event loop."""
    from vamp.store.catalogue import providers

    providers()
