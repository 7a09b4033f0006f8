"""What clients ask of the service. `op` is the name on the wire, and the type argument is the reply's.

A connection carries one request, as a line of JSON. The service answers with lines: any number of updates
(`vamp.protocol.live`), then `{"kind": "result", "value": ...}` or `{"kind": "error", "message": ..., "status": ...}`.
A client whose connection breaks sends the same request again, and its `id` makes that harmless.

Loading pydantic takes as long as all else before the first request. So requests are dataclasses, which the service
validates, and a reply that is a model is named in quotes, and loaded when it comes.
"""

from dataclasses import dataclass, field
from types import get_original_bases
from typing import TYPE_CHECKING, Any, ClassVar, ForwardRef, dataclass_transform, get_args
from uuid import uuid7

from vamp.protocol import listings
from vamp.protocol.flags import Flags

if TYPE_CHECKING:
    from vamp.protocol import config, events, replies  # noqa: F401


def new_id() -> str:
    return str(uuid7())


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class _Fields:
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(cls, kw_only=True, eq=False, repr=False)  # a repr would show the keys in `env`


class Request[Reply = object](_Fields):
    op: ClassVar[str]
    id: str = field(default_factory=new_id)
    cwd: str = ""  # the client fills in its own, and its `env`
    env: dict[str, str] = field(default_factory=dict)
    host: str | None = None  # the cluster's host to ask, where no session says which

    @classmethod
    def reply_type(cls) -> Any:
        [named] = get_args(get_original_bases(cls)[0])
        if not isinstance(named, ForwardRef):
            return named
        from pkgutil import resolve_name

        return resolve_name(f"{__package__}.{named.__forward_arg__}")


class SessionRequest[Reply = object](Request[Reply]):
    session: str  # an id, or a unique prefix of one


class Opening[Reply = object](SessionRequest[Reply]):
    """It may be a session's first."""

    new: bool = False  # `session` is a fresh UUIDv7
    flags: Flags = field(default_factory=lambda: Flags())


class Inquiry[Reply = object](Request[Reply]):
    """About a session as it would be under these flags, or about a new one. It changes nothing."""

    session: str | None = None
    flags: Flags = field(default_factory=lambda: Flags())


class Accepted(_Fields):
    session: str
    seq: int  # follow from here to see all that the request brings about
    notices: list[str] = field(default_factory=list)
    host: str | None = None  # where the session is, if on another machine


class Describe(Inquiry["replies.Description"]):
    """Also checks the flags and the configuration."""

    op = "describe"


class ListTools(Inquiry[list[listings.Tool]]):
    op = "tools"


class ShowConfig(Inquiry["config.Config"]):
    op = "config"


class CheckSandbox(Inquiry[listings.Sandbox]):
    op = "sandbox"


class Send(Opening[Accepted]):
    """Starts a turn, or steers the running one. The message's event has this request's id.

    Each `@path` in the text that names a file is attached, images too.
    """

    op = "send"
    text: str
    piped: str = ""  # appended to the text, and not searched for paths
    images: list[str] = field(default_factory=list)


class Spawn(Opening[Accepted]):
    """Starts a turn whose first step is a sub-agent with this task."""

    op = "spawn"
    task: str


class Shell(Opening[str]):
    """Runs the user's `!command`, and tells the model of it. Gives its output."""

    op = "shell"
    command: str


class Configure(SessionRequest[Accepted]):
    """Changes the model, the mode or the policy, from the next step on."""

    op = "configure"
    flags: Flags


class Follow(SessionRequest[None]):
    """Streams the events after `after`, then the reply so far, then each update as it comes. It never ends."""

    op = "follow"
    after: int = 0


class ListEvents(SessionRequest["replies.Events"]):
    """For a client that doesn't have the session's file."""

    op = "events"
    after: int = 0


class Open(SessionRequest[Accepted]):
    """Repairs the session's file and revives its workflow."""

    op = "open"
    move: bool = False  # if the session's folder is gone, `cwd` is where it went


class Answer(Request[listings.Approval]):
    """Gives what it answered, or an error if another answer came first."""

    op = "answer"
    approval: str  # its id or its session's, or a unique prefix
    approved: bool
    reason: str | None = None
    always: bool = False


class Stop(SessionRequest[bool | None]):
    """Ends the turn, its commands, jobs and sub-agents. Gives whether one was running, or None if its host is away."""

    op = "stop"


class Fork(SessionRequest["replies.Forked"]):
    op = "fork"
    at: int  # the user message to branch off before, from 1, on the current branch
    files: bool = False  # the files go back too
    worktree: bool = False


class Switch(SessionRequest[Accepted]):
    op = "switch"
    branch: int
    files: bool = False  # the files follow; the notices say how that went


class Compact(SessionRequest["events.Compaction"]):
    op = "compact"
    keep: int | None = None
    focus: str = ""


class Undo(SessionRequest[str]):
    """Gives a report on the files."""

    op = "undo"
    to: int | None = None  # the user message to go back before, from 1; by default the last turn's
    keep: list[str] = field(default_factory=list)  # files and folders that stay as they are


class PreviewUndo(SessionRequest[list[str]]):
    """Gives the files that the undo would change, and that no edit tool had changed."""

    op = "preview_undo"
    to: int | None = None


class Redo(SessionRequest[str]):
    """Gives a report on the files."""

    op = "redo"


class Diff(SessionRequest[str]):
    """Gives all that the session changed, as a unified diff."""

    op = "diff"


class Delete(SessionRequest[str]):
    """Gives the session's id."""

    op = "delete"


class Ping(Request[bool]):
    """Answers once the worker and Temporal are both up."""

    op = "ping"


class Release(Request[bool]):
    """Lets all go on that a copied or restored home holds back. Gives whether there was any."""

    op = "release"


class Prune(Request[int]):
    """Drops old checkpoints, and Temporal's history of old sessions. Gives the number of those."""

    op = "prune"
    dry_run: bool = False


class Handover(Request[dict[str, dict[str, str]]]):
    """Gives the sessions' environments, for the service that replaces this one."""

    op = "handover"


class WebUi(Request[str]):
    """Gives a link to Temporal's web UI that makes payloads readable. It is a secret."""

    op = "ui"
    session: str | None = None


class ListOwn(Request[list[listings.Summary]]):
    """Gives this host's sessions."""

    op = "own_sessions"


class ListOthers(Request[listings.Cluster]):
    op = "cluster"


class ForgetHost(Request[None]):
    """Frees the name of a host that is gone for good."""

    op = "forget_host"
    name: str
