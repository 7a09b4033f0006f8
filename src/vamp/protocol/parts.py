"""The values that events are made of."""

from datetime import datetime, timedelta
from typing import Any, Literal, Self

from pydantic import AwareDatetime, Field

from vamp.protocol.base import Model
from vamp.protocol.flags import Mode

ApprovalKind = Literal["tool_approval", "plan_approval"]

MOST_RENEWALS = 50


class Usage(Model):
    input_tokens: int = 0  # the cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # USD; None where no price is known
    saved: float = Field(default=0, exclude_if=lambda saved: not saved)  # USD, against no cache; a write is a loss


class Spent(Usage):
    steps: int = 0

    def plus(self, other: Usage, steps: int = 0) -> Self:
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return type(self)(
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=sum(costs) if costs else None,
            saved=self.saved + other.saved,
            steps=self.steps + steps,
        )


class Cache(Model):
    """The latest prompt, as its provider holds it."""

    used: AwareDatetime
    life: int  # seconds from then
    every: int = Field(gt=0)  # seconds between renewals
    renewals: int = Field(ge=0, le=MOST_RENEWALS)  # that would still pay

    @property
    def ends(self) -> datetime:
        return self.used + timedelta(seconds=self.life)


class ToolCall(Model):
    id: str  # unique within its branch
    name: str
    args: dict[str, Any]
    error: str | None = None  # why the call cannot run as it arrived: its JSON was cut or malformed
    # Fixed when the reply arrives, so that what a replay schedules depends on no worker's tools.
    summary: str = ""
    parallel: bool = False


class Todo(Model):
    id: str
    description: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Image(Model):
    name: str
    media_type: str
    blob: str  # its hash in the session's blob store


class Attachment(Model):
    path: str
    content: str
    seen: dict[str, str] = {}  # as in `Details`


class Details(Model):
    """What a tool result means to vamp and its interfaces. The model sees only the images."""

    diff: str | None = None
    seen: dict[str, str] = {}  # absolute path -> a stamp of the version that the model now knows
    images: list[Image] = []
    todos: list[Todo] | None = None
    plan: str | None = None
    exit_code: int | None = None
    waited: bool = False  # on purpose, for something that is still going on: to do so again is no cycle
    child: str | None = None  # a sub-agent's session
    spent: Spent | None = None  # by that sub-agent and its own
    notes: dict[str, Any] = {}  # a tool's own durable memory, such as which schemas it has loaded


class Question(Model):
    """All that a person needs to answer an approval."""

    kind: ApprovalKind = "tool_approval"
    call_id: str
    tool: str
    args: dict[str, Any]
    summary: str
    why: str
    diff: str | None = None
    rules: list[str] = []  # what "always" would save


class Progress(Model):
    """Where the work stands. It travels with the conversation through forks and undos."""

    mode: Mode = "normal"
    plan: str | None = None
    todos: list[Todo] = []
