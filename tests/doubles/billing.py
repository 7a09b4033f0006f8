"""Doubles whose caches expire, and that keep a bill. They work it out from the catalogue, with none of vamp's code."""

import re
from dataclasses import dataclass
from functools import cache

from tests.doubles.double import Refusal
from tests.doubles.messages import Messages
from tests.doubles.responses import Responses
from vamp.scripted import Reply
from vamp.settings.models.catalogue import litellm_data

LIVES = {"5m": 300, "1h": 3600, "30m": 1800, "12h": 43_200}
WRITE_PRICES = {"1h": "_above_1hr", "12h": "_above_12hr"}


@dataclass
class Charge:
    cost: float
    renewal: bool
    prompt: int
    cached: int
    life: str


class ExpiringCache:
    """An entry lasts from its last use. A request for another lifetime finds none: that is the dearer reading."""

    def __init__(self, clock):
        self.clock, self.life, self._ends = clock, None, {}

    def __contains__(self, prefix):
        return self._ends.get((prefix, self.life), 0) > self.clock()

    def update(self, prefixes):
        self._ends |= {(prefix, self.life): self.clock() + LIVES[self.life] for prefix in prefixes}

    def clear(self):
        self._ends.clear()


class Billing:
    """`clock` gives seconds. `busy` may return an error for a request, which is then not billed."""

    def __init__(self, clock, script):
        super().__init__(self._script)
        self.cache, self.charges, self.replies = ExpiringCache(clock), [], script
        self.busy = lambda request: None

    @property
    def bill(self):
        return sum(charge.cost for charge in self.charges)

    def _script(self, request):
        self.cache.life = self.life(request)
        return self.busy(request) or (self.nothing if self.only_reads(request) else self.replies(request))

    def answer(self, reply, request, usage):
        prices, life = _prices(request.model), self.life(request)
        steps = {int(found[1]) for field in prices if (found := re.search(r"_above_(\d+)k_tokens$", field))}
        step = max((each for each in steps if usage.prompt > each * 1000), default=None)
        suffix = f"_above_{step}k_tokens" * bool(step) + "_flex" * (request.body.get("service_tier") == "flex")
        counts = {
            "input_cost_per_token": usage.prompt - usage.cached - usage.written,
            "cache_read_input_token_cost": usage.cached,
            f"cache_creation_input_token_cost{WRITE_PRICES.get(life, '')}": usage.written,
            "output_cost_per_token": usage.output,
        }
        cost = sum(prices[field + suffix] * tokens for field, tokens in counts.items())
        self.charges.append(Charge(cost, self.only_reads(request), usage.prompt, usage.cached, life))
        return super().answer(reply, request, usage)


class BilledMessages(Billing, Messages):
    nothing = Reply(finish="length", usage={"completion_tokens": 0})

    def life(self, request):
        return min((life for _, life in request.markers), default="5m")

    def only_reads(self, request):
        return request.body["max_tokens"] == 0

    def read(self, request):
        super().read(request)
        if self.only_reads(request) and request.body.get("stream"):
            raise Refusal("max_tokens: 0 cannot be used with stream.")


class BilledResponses(Billing, Responses):
    nothing = Reply(usage={"completion_tokens": 0})

    def life(self, request):
        return request.body.get("prompt_cache_options", {}).get("ttl", "30m")

    def only_reads(self, request):
        return request.body.get("prompt_cache_options", {}).get("prewarm", False)

    def use_cache(self, request):
        """The API's own diagnostics name another tier and another effort as causes of a miss."""
        body = request.body
        manner = body.get("prompt_cache_key"), body.get("service_tier"), (body.get("reasoning") or {}).get("effort")
        super(Responses, self).use_cache(request, *manner)
        request.written = request.tokens - request.cached

    def answer(self, reply, request, usage):
        raw = super().answer(reply, request, usage)
        if self.life(request) == "12h":
            plain = f'"cache_write_tokens": {usage.written}'.encode()
            told = plain + f', "cache_write_tokens_details": {{"ttl_12h_tokens": {usage.written}}}'.encode()
            raw.body = [
                piece.replace(plain, told) for piece in ([raw.body] if isinstance(raw.body, bytes) else raw.body)
            ]
        return raw


@cache
def _prices(model):
    return litellm_data("model_prices_and_context_window_backup.json")[model]
