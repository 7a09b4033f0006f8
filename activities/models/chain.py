"""Whose turn it is: the primary model's, or a fallback's."""

from collections.abc import Generator
from contextlib import contextmanager

from vamp.activities.models.choice import ChosenModel, MissingKey, chain_for
from vamp.activities.models.failures import failure
from vamp.activities.models.inputs import Dialogue
from vamp.activities.models.tuning import check_tier, has_tier, tuned
from vamp.protocol.errors import UsageError
from vamp.protocol.failures import ModelError
from vamp.settings.models.providers import missing_key


@contextmanager
def model_in_turn(dialogue: Dialogue, fallback: int) -> Generator[ChosenModel]:
    """Model number `fallback` of the chain. Whatever goes wrong with it leaves as a `ModelError`."""
    has_fallback = False
    try:
        chain = _usable_chain(dialogue)
        has_fallback = fallback + 1 < len(chain)
        yield tuned(chain[min(fallback, len(chain) - 1)], dialogue.effort, dialogue.tier)
    except UsageError as error:
        raise failure("no_key" if isinstance(error, MissingKey) else "rejected", str(error)) from None
    except ModelError as error:
        error.failure.has_fallback = has_fallback
        raise


def place_of(dialogue: Dialogue, name: str) -> int:
    """Of the first model with this name."""
    names = [model.name for model in _usable_chain(dialogue)]
    if name not in names:
        raise failure("rejected", f"{name} is no longer the session's model.")
    return names.index(name)


def _usable_chain(dialogue: Dialogue) -> list[ChosenModel]:
    """A fallback without a key is passed over: waiting for its key would outlast the primary's outage."""
    primary, *fallbacks = chain_for(dialogue.config, dialogue.env, dialogue.model)
    check_tier(primary, dialogue.tier)
    usable = [primary]
    for model in fallbacks:
        if not has_tier(model, dialogue.tier):  # the first 429 would double the price
            dialogue.feed.notice_once(f"{model.name} has no flex tier, so it is no fallback here.")
        elif not (variable := missing_key(model.name, model.config, dialogue.env)):
            usable.append(model)
        elif dialogue.env:
            dialogue.feed.notice_once(f"{model.name} cannot be a fallback until {variable} is set.")
    return usable
