"""What a call used, and what it cost."""

from contextlib import suppress
from dataclasses import replace

from vamp.activities.models.assembly import Assembly, Tokens
from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.conversation import BYTES_A_TOKEN
from vamp.activities.models.library import litellm
from vamp.protocol.config import Price
from vamp.protocol.parts import Usage
from vamp.settings.models.catalogue import look_up

# What Anthropic and OpenAI charge for a cache write, as multiples of the input price.
WRITE, WRITE_FOR_1H, WRITE_FOR_12H = 1.25, 2, 2.5


def usage_of(reply: Assembly, model: ChosenModel, estimated_input: int) -> Usage:
    """What a server doesn't report is estimated, so that a budget still holds."""
    written = -(-reply.size // BYTES_A_TOKEN)
    tokens = reply.tokens or Tokens(estimated_input, written)
    if reply.finish is None:  # the count is from the start of the stream
        tokens = replace(tokens, output=max(tokens.output, written))
    usage = Usage(input_tokens=tokens.input, cached_tokens=tokens.cached, output_tokens=tokens.output)
    cost = cost_of(tokens, model, reply.tier)
    usage.cost = tokens.charged if tokens.charged is not None and model.priced and not model.config.price else cost
    if cost is not None and (tokens.cached or tokens.written):
        usage.saved = (cost_of(Tokens(tokens.input, tokens.output), model, reply.tier) or cost) - cost
    return usage


def cost_of(tokens: Tokens, model: ChosenModel, tier: str | None = None) -> float | None:
    """USD. `tier` is the one that served the call, if the provider says."""
    if price := model.config.price:
        return _at_price(tokens, price)
    return _at_list_price(tokens, model.name, tier or model.config.params.get("service_tier")) if model.priced else None


def _at_price(tokens: Tokens, price: Price) -> float:
    brief = tokens.written - tokens.written_for_1h - tokens.written_for_12h
    usual = price.input * (
        brief * WRITE + tokens.written_for_1h * WRITE_FOR_1H + tokens.written_for_12h * WRITE_FOR_12H
    )
    parts = (
        (tokens.input - tokens.cached - tokens.written) * price.input,
        tokens.cached * (price.input if price.cached is None else price.cached),
        usual if price.cache_write is None else tokens.written * price.cache_write,
        tokens.output * price.output,
    )
    return sum(parts) / 1e6


def _at_list_price(tokens: Tokens, model: str, tier: str | None) -> float | None:
    if (entry := look_up(model)) is None:
        return None
    lives = {
        "ephemeral_5m_input_tokens": tokens.written - tokens.written_for_1h - tokens.written_for_12h,
        "ephemeral_1h_input_tokens": tokens.written_for_1h,
        "ephemeral_12h_input_tokens": tokens.written_for_12h,
    }
    details = {
        "cached_tokens": tokens.cached,
        "cache_write_tokens": tokens.written,
        "cache_creation_token_details": lives,
    }
    with suppress(Exception):  # a price that LiteLLM cannot work out is unknown, and the reply still counts
        usage = litellm().Usage(
            tokens.input, tokens.output, tokens.input + tokens.output, prompt_tokens_details=details
        )
        return float(sum(litellm().cost_per_token(model=entry.name, usage_object=usage, service_tier=tier)))
    return None
