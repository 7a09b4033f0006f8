"""The way to LiteLLM. Its import takes seconds, so it waits for the first use, or for `warm_up`."""

from importlib import import_module
from typing import Any

BROKE_OFF = "finish_reason_unspecified"


def litellm() -> Any:
    return import_module("vamp.activities.models.patched").litellm


async def complete(**arguments: Any) -> Any:
    return await import_module("vamp.activities.models.patched").complete(**arguments)


def warm_up() -> None:
    import_module("vamp.activities.models.patched").warm_up()
