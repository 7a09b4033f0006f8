"""What a call used, and what it cost."""

from contextlib import suppress

from vamp.activities.models.assembly import Assembly
from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.conversation import tokens_in
from vamp.activities.models.library import litellm
from vamp.protocol.parts import Usage
from vamp.settings.models.catalogue import look_up


def usage_of(reply: Assembly, model: ChosenModel, estimated_input: int) -> Usage:
    """A server that reports nothing gets estimates, so that a budget still holds."""
    given = reply.usage
    if not (given and given.prompt_tokens):
        written = [*reply.reasoning, *reply.text, *(piece for call in reply.calls for piece in call.arguments)]
        output = tokens_in("".join(written).encode(errors="replace"))
        given = litellm().Usage(prompt_tokens=estimated_input, completion_tokens=output)
    cached = getattr(given.prompt_tokens_details, "cached_tokens", None) or 0
    usage = Usage(input_tokens=given.prompt_tokens, cached_tokens=cached, output_tokens=given.completion_tokens)
    if price := model.config.price:
        cached_price = price.input if price.cached is None else price.cached
        fresh = usage.input_tokens - cached
        usage.cost = (fresh * price.input + cached * cached_price + usage.output_tokens * price.output) / 1e6
    elif model.priced:
        usage.cost = getattr(given, "cost", None)  # what the provider says that it charged
        if usage.cost is None and (entry := look_up(model.name)):
            with suppress(Exception):  # a price that LiteLLM cannot work out is unknown, and the reply still counts
                usage.cost = sum(litellm().cost_per_token(model=entry.name, usage_object=given))
    return usage
