"""Tokens and cost, as text."""

from vamp.cli.render.text import count
from vamp.protocol import events as e
from vamp.protocol.parts import Spent, Usage


def tokens(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1000:.1f}k" if number < 999_950 else f"{number / 1e6:.2f}M"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "no price known"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def usage(used: Usage) -> str:
    cached = f" ({tokens(used.cached_tokens)} cached)" if used.cached_tokens else ""
    cost = "" if used.cost is None else f", {dollars(used.cost)}"
    return f"{tokens(used.input_tokens)} in{cached}, {tokens(used.output_tokens)} out{cost}"


def cache_use(datas: list[e.Data], saved: float) -> str | None:
    """Renewals always hit, so the rate is that of the replies."""
    replies = [data.usage for data in datas if isinstance(data, e.AssistantMessage)]
    if not (sent := sum(each.input_tokens for each in replies)):
        return None
    parts = [f"{sum(each.cached_tokens for each in replies) / sent:.0%} of the input was read from it"]
    if saved:
        parts.append(f"saved {dollars(saved)}" if saved > 0 else f"{dollars(-saved)} spent on it and not yet won back")
    if renewals := [data.usage.cost or 0 for data in datas if isinstance(data, e.Billed) and data.cache]:
        parts.append(f"{count(len(renewals), 'renewal')} during waits, for {dollars(sum(renewals))}")
    return "; ".join(parts)


def turn_usage(turn: Spent, session: Spent | None = None) -> str:
    whole = f" · session: {usage(session)}" if session and usage(session) != usage(turn) else ""
    return f"{count(turn.steps, 'step')}: {usage(turn)}{whole}"
