"""What follows a failed model call: a wait, a fallback, a word to the model, or the end of the turn."""

from datetime import datetime, timedelta

from vamp.protocol.events import Reminder, Retry
from vamp.protocol.failures import Failure
from vamp.protocol.state import Turn

LONGEST_BACKOFF = 60
LONGEST_WAIT = 7 * 86_400  # whatever Retry-After says
MOST_BAD_OUTPUTS = 3
FALLBACK_STAY = timedelta(seconds=30)  # a fallback that works isn't left at once for a model that has just failed


def model_to_ask(turn: Turn, now: datetime) -> int:
    """Its place in the chain: 0 is the primary."""
    last = turn.last_retry
    if last is None:
        return 0
    recovered = [] if turn.retry else [model for model, ready in last.resting.items() if ready + FALLBACK_STAY <= now]
    return min([last.fallback, *recovered])


def after(failure: Failure, model: int, turn: Turn, now: datetime) -> Retry | Reminder | None:
    """None ends the turn."""
    if failure.kind == "bad_output" and turn.bad_outputs < MOST_BAD_OUTPUTS:
        content = f"The provider rejected your last reply, so nothing in it ran: {failure.reason}\nTry again."
        return Reminder(source="provider", content=content)
    if model == 0 and failure.kind == "no_key":
        return Retry(reason=failure.reason, at=None)
    if model == 0 and failure.kind == "rejected":
        return None

    last = turn.last_retry
    resting, dropped = (dict(last.resting), list(last.dropped)) if last else ({}, [])
    if failure.kind == "outage":
        backoff = min(2 ** min(turn.failures, 10), LONGEST_BACKOFF)
        resting[model] = now + timedelta(seconds=min(max(failure.retry_after or 0, backoff), LONGEST_WAIT))
    else:
        resting.pop(model, None)
        dropped.append(model)
    if failure.has_fallback and model + 1 not in dropped:
        resting.setdefault(model + 1, now)
    if not resting:
        return None
    # A model that has never been asked goes first, or slow failures of the primary would keep it from its turn.
    fresh = model + 1 if resting.get(model + 1) == now else None
    soonest = fresh or min(resting, key=lambda each: (max(resting[each], now), each))
    at = max(resting[soonest], now)
    return Retry(reason=failure.reason, at=at, fallback=soonest, resting=resting, dropped=dropped, paid=failure.paid)
