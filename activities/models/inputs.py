"""What a step hands to this package."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vamp.activities.base.journal import Operation
from vamp.activities.base.log.feed import Feed
from vamp.protocol.config import Config
from vamp.protocol.events import Billed, Event
from vamp.protocol.flags import Effort, Tier
from vamp.protocol.parts import ToolCall
from vamp.records.blobs import Blobs

Json = dict[str, Any]
Env = Mapping[str, str]
Bill = Callable[[str, Billed], Awaitable[None]]  # records each id once


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: Json
    instructions: str = ""  # of the server that it comes from


@dataclass(frozen=True)
class Dialogue:
    """One session's side of a model call."""

    session: str
    model: str | None  # as the user or the profile named it
    config: Config
    env: Env = field(repr=False)
    events: Sequence[Event]
    blobs: Blobs
    feed: Feed
    journal: Operation
    bill: Bill
    in_budget: Callable[[], Awaitable[bool]]
    effort: Effort | None = None
    tier: Tier | None = None
    hear: Callable[[int, ToolCall], None] = lambda *_: None  # of each call, by its place, once the next has begun


@dataclass(frozen=True)
class Situation:
    """What the system prompt is made from."""

    workspace: Path
    project: Path
    add_dirs: list[str]
    persona: str | None
    profile: str
    prompt: str | None  # the profile's
    planning: bool
    sub_agent: bool
