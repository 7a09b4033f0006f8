from typing import Literal

from vamp.protocol.base import Model

FailureKind = Literal[
    "outage",  # passes by itself: a rate limit, a 5xx, a dropped or silent connection
    "unusable",  # this model won't take the request, but another might
    "rejected",  # only the user can mend it: a bad key, an empty account, a bad configuration
    "no_key",  # the service holds no key, as after a reboot
    "too_long",  # the conversation must be compacted first
    "bad_output",  # the provider refused what the model wrote: the model hears why, and tries again
]


class Failure(Model):
    """Why a model call gave no reply. It holds no secret."""

    kind: FailureKind
    reason: str  # one line for the user: "429 from openai: rate limit reached"
    retry_after: float | None = None
    paid: bool = False  # the provider billed output for it, and a `Billed` event says how much
    has_fallback: bool = False  # the chain has a model after this one


class ModelError(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.reason)
        self.failure = failure
