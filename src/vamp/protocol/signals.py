"""What the service tells a branch's workflow. Each may arrive twice, or late, and then does nothing."""

from typing import Annotated, Literal

from pydantic import Field

from vamp.protocol.base import Model
from vamp.protocol.errors import Exit
from vamp.protocol.events import Billed, Draft
from vamp.protocol.tree import Tree


class Addressed(Model):
    id: str
    session: str


class Message(Addressed):
    """Events for the next gap between steps: a user's message, after the settings that come with it."""

    kind: Literal["message"] = "message"
    drafts: list[Draft]


class Configure(Addressed):
    """Events that are no part of the conversation, and so needn't wait for a gap."""

    kind: Literal["configure"] = "configure"
    drafts: list[Draft]


class Answer(Addressed):
    kind: Literal["answer"] = "answer"
    approval: str
    approved: bool
    reason: str | None = None
    always: bool = False


class Stop(Addressed):
    kind: Literal["stop"] = "stop"
    turn: str


class Wake(Addressed):
    """The service has been given keys."""

    kind: Literal["wake"] = "wake"
    seq: int


class BetweenTurns(Addressed):
    """An errand. It comes as an update, since its sender waits for it. The event that it makes has its id."""

    seq: int  # where the log ended when it was asked for

    def is_stale(self, tree: Tree) -> bool:
        """A compaction adds its bills as it goes."""
        return tree.seq < self.seq or not all(isinstance(event.data, Billed) for event in tree.after(self.seq))


class Refusal(Model):
    """Why an errand made no event."""

    reason: str
    status: Exit = Exit.FAILED


class Compact(BetweenTurns):
    kind: Literal["compact"] = "compact"
    keep: int | None
    focus: str


class Fork(BetweenTurns):
    kind: Literal["fork"] = "fork"
    message: str  # the uuid of the user message to branch off before
    files: bool
    worktree: bool  # then `id` is the new session's
    after: bool = False  # `message` is the last event of something undone, and the branch goes on from it


class Switch(BetweenTurns):
    kind: Literal["switch"] = "switch"
    branch: int
    files: bool


class Rewind(BetweenTurns):
    kind: Literal["undo", "redo"]
    message: str | None = None  # the uuid of the user message to go back before; by default the last turn's
    spared: list[str] = []  # absolute paths that stay as they are


class Shell(BetweenTurns):
    kind: Literal["shell"] = "shell"
    command: str


Errand = Compact | Fork | Switch | Rewind | Shell
Signal = Message | Configure | Answer | Stop | Wake | Errand


class Envelope(Model):
    signal: Annotated[Signal, Field(discriminator="kind")]
