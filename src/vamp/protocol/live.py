"""Output that goes straight to attached clients. The event that follows it supersedes it."""

from typing import Literal, get_args

from vamp.protocol.base import Model
from vamp.protocol.errors import Exit
from vamp.protocol.events import Event


class ReplyStarted(Model):
    """A model call begins. Any partial reply on screen is void."""

    kind: Literal["reply_started"] = "reply_started"
    model: str


class Text(Model):
    kind: Literal["text"] = "text"
    text: str


class Reasoning(Model):
    kind: Literal["reasoning"] = "reasoning"
    text: str


class ToolStarted(Model):
    kind: Literal["tool_started"] = "tool_started"
    call_id: str


class ToolOutput(Model):
    kind: Literal["tool_output"] = "tool_output"
    call_id: str
    text: str


class Notice(Model):
    """One line for the user: a server that didn't start, a full disk, an image being built."""

    kind: Literal["notice"] = "notice"
    text: str


class Recorded(Model):
    """An event of the session, or an approval or the end of one of its sub-agents: see `event.session`."""

    kind: Literal["event"] = "event"
    event: Event


class Reconnecting(Model):
    """The client's own: the service has died, and will be back. It then sends a running call's output anew."""

    kind: Literal["reconnecting"] = "reconnecting"


class Lost(Model):
    """The client's own: the service was stopped or has given up, so no more will come."""

    kind: Literal["lost"] = "lost"
    message: str
    status: Exit


Live = ReplyStarted | Text | Reasoning | ToolStarted | ToolOutput | Notice
Update = Live | Recorded | Reconnecting | Lost
KINDS: dict[str, type[Update]] = {each.model_fields["kind"].default: each for each in get_args(Update)}
