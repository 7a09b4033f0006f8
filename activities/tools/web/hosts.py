"""What a session has learned about web hosts. It is kept in tool results, so it outlasts the worker."""

from collections.abc import Mapping, Sequence

from vamp.activities.tools.notes import recall
from vamp.protocol.events import Event

APPROVED = "web_approved"
PRIVATE = "web_private"  # names that turned out to lead to a private address


def risk_of(events: Sequence[Event], host: str) -> str | None:
    return None if host in recall(events, APPROVED) else f"it contacts {host}, which is new to this session"


def approval(approved: bool, host: str) -> dict[str, list[str]]:
    """The notes of a call to `host`. Only a person's yes is remembered: a rule or --yes may be withdrawn."""
    return {APPROVED: [host]} if approved else {}


def proxy_for(env: Mapping[str, str], scheme: str, host: str) -> str | None:
    from urllib import request

    names = {name.lower(): value for name, value in sorted(env.items())}
    if request.proxy_bypass_environment(host, {"no": names.get("no_proxy", "")}):  # type: ignore[attr-defined]
        return None
    proxy = names.get(f"{scheme}_proxy")
    return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None
