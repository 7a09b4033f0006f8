"""LiteLLM's catalogue of models, read from its package's data file: importing LiteLLM takes seconds."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from vamp.protocol.flags import EFFORTS

_ROUTES = {"bedrock_converse": "bedrock", "cohere_chat": "cohere", "ollama_chat": "ollama"}
_PRICE_STEP = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")
_UNLISTED = ("vertex_ai_beta", "sagemaker_nova", "aiohttp_openai")


class Entry(NamedTuple):
    name: str  # provider/model
    provider: str
    chat: bool
    context_window: int | None
    input_price: float | None  # USD for a million tokens
    output_price: float | None
    tools: bool
    vision: bool
    output_limit: int | None
    efforts: tuple[str, ...]  # of reasoning, lowest first
    flex: bool  # it has that tier
    price_steps: tuple[int, ...]  # sizes of a prompt, above which all of it costs more


def litellm_data(file: str) -> dict[str, Any]:
    spec = find_spec("litellm")
    assert spec and spec.origin
    return dict(from_json((Path(spec.origin).parent / file).read_bytes()))


@cache
def catalogue() -> dict[str, Entry]:
    listed = litellm_data("model_prices_and_context_window_backup.json")
    entries = (_entry(key, info) for key, info in listed.items() if "litellm_provider" in info and key != "sample_spec")
    return {entry.name: entry for entry in entries}


@cache
def providers() -> dict[str, bool]:
    """Whether each may serve chat models: LiteLLM also knows search engines, speech services and databases."""
    found = dict.fromkeys((*(entry.provider for entry in catalogue().values()), *_ROUTES, *_UNLISTED), False)
    for name, about in litellm_data("provider_endpoints_support_backup.json")["providers"].items():
        serves = {endpoint for endpoint, served in about["endpoints"].items() if served} - {"files"}
        found[name] = "chat_completions" in serves or not serves  # one without listed models lists no endpoint either
    return found | dict.fromkeys(litellm_data("llms/openai_like/providers.json"), True)


def full_name(model: str) -> str:
    """`gpt-5` as `openai/gpt-5`. A name that tells of no provider stays as it is."""
    if "/" in model:
        return model
    names = (f"{provider}/{model}" for provider in ("openai", "anthropic", "gemini", "deepseek", "bedrock", "cohere"))
    vendor = "anthropic/" if model.startswith("claude-") else "openai/" if re.match(r"gpt-\d", model) else ""
    return next((name for name in names if name in catalogue()), vendor + model)


def look_up(model: str) -> Entry | None:
    provider, _, rest = model.partition("/")
    rest = rest.removeprefix("responses/").removeprefix("converse/")
    if entry := catalogue().get(f"{_ROUTES.get(provider, provider)}/{rest}"):
        return entry
    # OpenRouter serves its vendors' models at their sizes and list prices, and writes 4.5 for Anthropic's 4-5.
    return (look_up(rest) or look_up(rest.replace(".", "-"))) if provider == "openrouter" else None


def near_matches(model: str) -> list[str]:
    """Chat models whose names a typo may have turned into this one, the nearest first."""
    from rapidfuzz import fuzz, process

    names = [entry.name for entry in catalogue().values() if entry.chat]
    compared = names if "/" in model else [name.partition("/")[2] for name in names]
    found = process.extract(model[:200], compared, scorer=fuzz.ratio, processor=str.lower, score_cutoff=80, limit=3)
    return [names[index] for _, _, index in found]


def _entry(key: str, info: dict[str, Any]) -> Entry:
    provider = info["litellm_provider"]
    provider = "vertex_ai" if provider.startswith("vertex_ai") else _ROUTES.get(provider, provider)
    prices = (info.get("tiered_pricing") or [{}])[0] | info
    window = info.get("max_input_tokens")

    def price(field: str) -> float | None:
        return prices[field] * 1e6 if field in prices else None

    return Entry(
        name=f"{provider}/{key.removeprefix(f'{provider}/')}",
        provider=provider,
        chat=info.get("mode") in ("chat", "responses"),
        context_window=int(window) if window else None,
        input_price=price("input_cost_per_token"),
        output_price=price("output_cost_per_token"),
        tools=bool(info.get("supports_function_calling")),
        vision=bool(info.get("supports_vision")),
        output_limit=int(info.get("max_output_tokens") or 0) or None,
        efforts=_efforts(info),
        flex="input_cost_per_token_flex" in info,
        price_steps=_price_steps(info),
    )


def _efforts(info: dict[str, Any]) -> tuple[str, ...]:
    if "reasoning_effort_levels" in info:
        return tuple(level for level in EFFORTS if level in info["reasoning_effort_levels"])
    if not info.get("supports_reasoning"):
        return ()
    usual = ("low", "medium", "high")
    return tuple(level for level in EFFORTS if info.get(f"supports_{level}_reasoning_effort", level in usual))


def _price_steps(info: dict[str, Any]) -> tuple[int, ...]:
    ranged = [int(tier["range"][0]) for tier in info.get("tiered_pricing", ())[1:] if "range" in tier]
    named = [
        int(found[1]) * 1000
        for field in info
        if "_above_" in field and (found := _PRICE_STEP.fullmatch(field))
        if info[field] > info.get("input_cost_per_token", 0)
    ]
    return tuple(sorted({*ranged, *named}))
