"""Decides when to compact, and what the summary stands for."""

import math
from itertools import accumulate

from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.conversation import Conversation
from vamp.protocol import events as e
from vamp.protocol.config import CompactionConfig
from vamp.settings.models.catalogue import look_up

# Shares of the room that the system prompt and the tools leave.
MOST_FOR_KEPT_TURNS = 0.7
MOST_FOR_NEWEST_STEPS = 0.3
LEAST_GAIN = 0.1  # of the limit: a summary that frees less isn't worth its call
LEAST_PRICE_STEP = 100_000  # tokens: to stay under a lower one would leave too little room to work in


def limit_of(model: ChosenModel, settings: CompactionConfig) -> float:
    """The end of the window, or the size above which every token of a request costs more."""
    entry = look_up(model.name) if settings.before_price_step and not model.config.price else None
    steps = [step for step in (entry.price_steps if entry else ()) if step >= LEAST_PRICE_STEP]
    return min([model.context_window or math.inf, *steps])


def is_due(conversation: Conversation, limit: float, keep: int) -> bool:
    if conversation.tokens < limit or conversation.just_compacted:
        return False
    weights = conversation.weights()
    return sum(weights[at] for at in forced_cut(conversation, limit, keep)) >= limit * LEAST_GAIN


def turn_cut(conversation: Conversation, keep: int) -> list[int]:
    """The places of all spoken events before the last `keep` user turns."""
    if keep == 0:
        return list(range(len(conversation.spoken)))
    turns = _turns(conversation)
    if len(turns) < keep or (turns[-keep] == turns[0] and not _has_reply(conversation.spoken[: turns[0]])):
        return []
    return list(range(max(at for at in _seams(conversation.spoken) if at <= turns[-keep])))


def forced_cut(conversation: Conversation, limit: float, keep: int) -> list[int]:
    """As `turn_cut` if that leaves room. If not, all but the newest steps and the user's latest words."""
    spoken, weights = conversation.spoken, conversation.weights()
    room = max(min(limit, conversation.tokens) - conversation.fixed_tokens, 0)
    after = [*accumulate(reversed(weights), initial=0.0)][::-1]
    cut = turn_cut(conversation, max(keep, 1))
    if cut and after[len(cut)] <= room * MOST_FOR_KEPT_TURNS:
        return cut
    end = next(at for at in _seams(spoken) if after[at] <= room * MOST_FOR_NEWEST_STEPS)
    for latest in _turns(conversation)[-1:]:
        if not _has_reply(spoken[latest:]):  # the model has yet to see it, and what came with it
            return turn_cut(conversation, 1)
        if weights[latest] <= room * MOST_FOR_NEWEST_STEPS:
            return [at for at in range(end) if at != latest]
    return list(range(end))


def _turns(conversation: Conversation) -> list[int]:
    return [at for at, event in enumerate(conversation.spoken) if isinstance(event.data, e.UserMessage)]


def _has_reply(events: list[e.Event]) -> bool:
    return any(isinstance(event.data, e.AssistantMessage) for event in events)


def _seams(spoken: list[e.Event]) -> list[int]:
    """Where a cut parts no call from its result, and no message from its reminders."""
    seams, result_follows = {0, len(spoken)}, False
    for at in reversed(range(len(spoken))):
        match spoken[at].data:
            case e.ToolResult():
                result_follows = True
            case e.AssistantMessage():
                seams.add(at)
                result_follows = False
            case e.UserMessage() if not result_follows:
                seams.add(at)
    return sorted(seams)
