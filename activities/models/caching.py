"""How long the provider is to keep a prompt, and for how long renewing it pays."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from vamp.activities.models.assembly import Tokens
from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.usage import cost_of
from vamp.protocol import events as e
from vamp.protocol.parts import MOST_RENEWALS, Cache

FLEX_QUEUE_SECONDS = 900
SAFE_SHARE = 0.9  # of a life: the rest is for a renewal that is slow, or has to be tried again
_WRITTEN_FOR = {3600: "written_for_1h", 43_200: "written_for_12h"}


@dataclass(frozen=True)
class Terms:
    """Of one lifetime. Prices are USD a token."""

    life: int  # seconds, as is the next
    every: int
    read: float
    write: float
    renewable: bool

    @property
    def renewals(self) -> int:
        """As many as cost what a miss does. However long a wait turns out, that is at most twice the least."""
        return min(int((self.write - self.read) / self.read), MOST_RENEWALS) if self.renewable else 0

    def cost_of_pause(self, seconds: float, in_turn: bool) -> float:
        renewals = min(seconds // self.every, self.renewals) if in_turn else 0
        missed = seconds >= renewals * self.every + self.life
        return renewals * self.read + missed * (self.write - self.read)


class _Use(NamedTuple):
    at: datetime
    tokens: int
    in_turn: bool  # since the use before


def now() -> datetime:
    return datetime.now(UTC)


def life_for(model: ChosenModel, events: Sequence[e.Event], tokens: int) -> int | None:
    """A cache that is warm keeps its lifetime. One that must be written anyway gets the cheaper one, in hindsight."""
    lives = model.family.cache_lives
    if len(lives) < 2 or model.config.cache != "auto":
        return lives[-1 if model.config.cache == "long" else 0] if lives else None
    if (cache := _latest(model, events)) and cache.life in lives and now() < cache.ends:
        return cache.life
    uses = _uses(events, tokens)
    brief, long = (_terms(model, life, tokens) for life in lives)
    if not (brief and long) or long.write <= brief.write:  # a lifetime without a price of its own is not on offer
        return lives[0]
    return min(brief, long, key=lambda terms: _bill(terms, uses)).life


def cache_after(model: ChosenModel, life: int | None, asked: datetime, tokens: Tokens | None) -> Cache | None:
    """What a reply has left at its provider."""
    if not (life and tokens and (tokens.cached or tokens.written)):
        return None
    terms = _terms(model, life, tokens.input)
    renewals = terms.renewals if terms else 0
    return Cache(used=_read_at(model, asked), life=life, every=_every(model, life), renewals=renewals)


def renewed(model: ChosenModel, cache: Cache, asked: datetime, tokens: Tokens | None) -> Cache:
    """A provider that has lost the cache, or answers when it is asked only to read, is not asked again."""
    worked = tokens and tokens.cached > tokens.input / 2 and tokens.output <= 1
    return cache.model_copy(update={"used": _read_at(model, asked), "renewals": cache.renewals - 1 if worked else 0})


def _latest(model: ChosenModel, events: Sequence[e.Event]) -> Cache | None:
    for event in reversed(events):
        match event.data:
            case e.Compaction() | e.SystemPrompt():
                break
            case e.AssistantMessage(cache=Cache() as cache) | e.Billed(cache=Cache() as cache):
                return cache if event.data.model == model.name else None
    return None


def _uses(events: Sequence[e.Event], tokens: int) -> list[_Use]:
    """The session's requests, with the one that is about to be made."""
    uses, in_turn = [], False
    for event in events:
        match event.data:
            case e.AssistantMessage(cache=Cache(used=used), usage=usage):
                uses.append(_Use(used, usage.input_tokens, in_turn))
                in_turn = True
            case e.TurnEnd():
                in_turn = False
    return [*uses, _Use(now(), tokens, in_turn)]


def _bill(terms: Terms, uses: list[_Use]) -> float:
    """The part of it that depends on the lifetime."""
    bill = uses[0].tokens * terms.write
    for before, use in pairwise(uses):
        kept = before.tokens if use.tokens >= before.tokens else 0  # or it was compacted
        pause = terms.cost_of_pause((use.at - before.at).total_seconds(), use.in_turn)
        bill += kept * pause + (use.tokens - kept) * terms.write
    return bill


def _terms(model: ChosenModel, life: int, size: int) -> Terms | None:
    lasting = {_WRITTEN_FOR[life]: size} if life in _WRITTEN_FOR else {}
    read = cost_of(Tokens(size, 0, cached=size), model)
    write = cost_of(Tokens(size, 0, written=size, **lasting), model)
    if not (read and write) or write <= read:
        return None
    return Terms(life, _every(model, life), read / size, write / size, _is_renewable(model))


def _every(model: ChosenModel, life: int) -> int:
    """On the flex tier, the next request may queue before it gets to the cache."""
    queue = FLEX_QUEUE_SECONDS if _queues(model) else 0
    return int(life * SAFE_SHARE) - (queue if queue < life * SAFE_SHARE else 0)


def _read_at(model: ChosenModel, asked: datetime) -> datetime:
    """A life counts from when the provider reads the prompt, which on the flex tier is nearer to the reply's end."""
    return now() if _queues(model) else asked


def _queues(model: ChosenModel) -> bool:
    return model.config.params.get("service_tier") == "flex"


def _is_renewable(model: ChosenModel) -> bool:
    """Chat completions have no request that only reads, and a budget for thought does not fit in one."""
    family, config = model.family, model.config
    thinking = config.params.get("thinking")
    told_to_think = config.capabilities.supports_reasoning or config.capabilities.reasoning_value is not None
    on_a_budget = (
        (isinstance(thinking, dict) and thinking.get("type") == "enabled")
        or (told_to_think and config.capabilities.reasoning_param == "thinking")
        or (family.thinks == "within_a_budget" and (told_to_think or "reasoning_effort" in config.params))
    )
    return config.cache != "plain" and family.format != "chat" and not on_a_budget
