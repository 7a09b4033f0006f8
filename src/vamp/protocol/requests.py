"""What clients ask of the service, about sessions. `op` is the name on the wire.

A connection carries one request, as a line of JSON. The service answers with lines: any number of updates
(`vamp.protocol.live`), then `{"kind": "result", "value": ...}` or `{"kind": "error", "message": ..., "status": ...}`.
A client whose connection breaks sends the same request again, and its `id` makes that harmless.
"""

from typing import ClassVar

from pydantic import Field

from vamp.protocol.base import Model
from vamp.protocol.options import Flags, Options
from vamp.protocol.parts import Spent


class Request(Model):
    op: ClassVar[str]
    id: str
    cwd: str
    env: dict[str, str] = Field(repr=False)


class SessionRequest(Request):
    session: str  # an id, or a unique prefix of one


class Describe(Request):
    """Checks flags and configuration, and changes nothing. Gives a `Description`."""

    op = "describe"
    session: str | None = None
    flags: Flags = Field(default_factory=Flags)


class Description(Model):
    options: Options
    model: str
    models: list[str]  # the configured names
    sandbox: str
    context_window: int | None
    spent: Spent  # with its sub-agents'
    notices: list[str]


class ListTools(Describe):
    """Gives `[{name, description}]`."""

    op = "tools"


class ShowConfig(Describe):
    """Gives the configuration in force."""

    op = "config"


class Send(SessionRequest):
    """Starts a turn, or steers the running one. Gives an `Accepted`. The message's event has this request's id.

    Each `@path` in the text that names a file is attached, images too.
    """

    op = "send"
    text: str
    piped: str = ""  # appended to the text, and not searched for paths
    images: list[str] = []
    new: bool = False  # `session` is a fresh UUIDv7
    flags: Flags = Field(default_factory=Flags)


class Accepted(Model):
    session: str
    seq: int  # follow from here to see all that the request brings about
    notices: list[str] = []


class Configure(SessionRequest):
    """Changes the model, the mode or the policy, from the next step on. Gives an `Accepted`."""

    op = "configure"
    flags: Flags


class Follow(SessionRequest):
    """Streams the events after `after`, then the reply so far, then each update as it comes. It never ends."""

    op = "follow"
    after: int = 0


class Open(SessionRequest):
    """Repairs the session's file and revives its workflow. Gives an `Accepted`."""

    op = "open"
    move: bool = False  # if the session's folder is gone, `cwd` is where it went


class Answer(Request):
    """Gives the `Approval` that it answered, or an error if another answer came first."""

    op = "answer"
    approval: str  # its id or its session's, or a unique prefix
    approved: bool
    reason: str | None = None
    always: bool = False


class Stop(SessionRequest):
    """Ends the turn, its commands, jobs and sub-agents. Gives whether a turn was running."""

    op = "stop"


class Shell(SessionRequest):
    """Runs the user's `!command`, and tells the model of it. Gives its output."""

    op = "shell"
    command: str
    new: bool = False
    flags: Flags = Field(default_factory=Flags)


class Spawn(SessionRequest):
    """Starts a turn whose first step is a sub-agent with this task. Gives an `Accepted`."""

    op = "spawn"
    task: str
    new: bool = False
    flags: Flags = Field(default_factory=Flags)


class Fork(SessionRequest):
    """Gives a `Forked`."""

    op = "fork"
    at: int  # the user message to branch off before, from 1, on the current branch
    files: bool = False  # the files go back too
    worktree: bool = False


class Forked(Model):
    session: str
    branch: int
    cwd: str
    text: str  # of that message, to edit
    report: str


class Switch(SessionRequest):
    """Gives an `Accepted`."""

    op = "switch"
    branch: int
    files: bool = False  # the files follow; the notices say how that went


class Compact(SessionRequest):
    """Gives the `Compaction`."""

    op = "compact"
    keep: int | None = None
    focus: str = ""


class Undo(SessionRequest):
    """Gives a report on the files."""

    op = "undo"


class Redo(SessionRequest):
    """Gives a report on the files."""

    op = "redo"


class Diff(SessionRequest):
    """Gives all that the session changed, as a unified diff."""

    op = "diff"


class Delete(SessionRequest):
    """Gives the session's id."""

    op = "delete"


class CheckSandbox(Describe):
    """Gives the `name` of the sandbox that a session here would get, `why`, and whether it `works`."""

    op = "sandbox"


class Ping(Request):
    """Answers once the worker and Temporal are both up."""

    op = "ping"


class Handover(Request):
    """Gives the sessions' environments, for the service that replaces this one."""

    op = "handover"


class WebUi(Request):
    """Gives a link to Temporal's web UI that makes payloads readable. It is a secret."""

    op = "ui"
    session: str | None = None
