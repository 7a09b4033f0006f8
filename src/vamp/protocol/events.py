"""A session is a tree of events. Every other view of it is derived from them."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import ConfigDict, Field, GetPydanticSchema, SerializeAsAny, ValidationInfo, field_validator

from vamp.protocol.base import Model
from vamp.protocol.flags import Mode
from vamp.protocol.options import Options
from vamp.protocol.parts import ApprovalKind, Attachment, Cache, Details, Image, Progress, Question, ToolCall, Usage

FORMAT = 1

Ending = Literal["done", "failed", "limit", "stopped"]


class Body(Model):
    type: ClassVar[str]


class SessionStart(Body):
    type = "session_start"
    format: int = FORMAT
    model: str
    mode: Mode = "normal"
    options: Options
    parent: str | None = None  # the session that this one is a sub-agent of


class Settings(Body):
    type = "settings"
    options: Options


class SystemPrompt(Body):
    """Stored, so that later requests start with the same words whatever happens to the files behind it."""

    type = "system_prompt"
    content: str
    basis: str = ""  # what it was made for: another basis needs another prompt
    tools: list[dict[str, Any]] = []  # name, description and parameters of each that was on offer then


class UserMessage(Body):
    type = "user_message"
    content: str
    mode: Mode = "normal"
    attachments: list[Attachment] = []
    images: list[Image] = []


class Reminder(Body):
    """Text for the model that the user didn't type."""

    type = "reminder"
    content: str
    source: str  # `memory`, `instructions`, `shell`, `check`, `repetition`, `provider`, ...
    keys: list[str] = []  # what it covers, so that its source doesn't say the same again
    shown: str = ""  # what the user sees of it
    tools: list[dict[str, Any]] = []  # on offer from here on, as in `SystemPrompt`


class AssistantMessage(Body):
    type = "assistant_message"
    content: str = ""
    reasoning_content: str = ""
    tool_calls: list[ToolCall] = []
    usage: Usage = Field(default_factory=Usage)
    model: str
    duration_ms: int = 0
    context_window: int | None = None
    cut_off: bool = False  # the output limit ended it
    provider_data: dict[str, Any] = {}  # signatures and the like, which go back only to the same vendor
    cache: Cache | None = Field(default=None, exclude_if=lambda cache: not cache)


class ToolResult(Body):
    type = "tool_result"
    tool_call_id: str
    tool_name: str
    status: Literal["success", "error", "denied"]
    content: str
    truncated: bool = False
    details: Details = Field(default_factory=Details)


class InterruptRequest(Body):
    type = "interrupt_request"
    id: str
    kind: ApprovalKind
    payload: Question


class InterruptResponse(Body):
    type = "interrupt_response"
    id: str
    kind: ApprovalKind
    approved: bool
    reason: str | None = None
    always: bool = False
    answer: str = ""  # the id of the signal that won


class Retry(Body):
    """A model call failed, and will be tried again."""

    type = "retry"
    reason: str
    at: datetime | None  # None: when a client brings the key
    fallback: int = 0  # which model of the chain is next; 0 is the primary
    resting: dict[int, datetime] = {}  # when each model that is still worth asking may be asked again
    dropped: list[int] = []  # the models that are not
    paid: bool = False  # the provider billed the call that failed


class Billed(Body):
    """A paid model call whose reply no other event holds: one that broke off, a piece of a summary, a renewal."""

    type = "billed"
    usage: Usage
    model: str
    reason: str
    cache: Cache | None = Field(default=None, exclude_if=lambda cache: not cache)  # as a renewal has left it


class Check(Body):
    """The result of `--until`. The model hears of a failure."""

    type = "check"
    command: str
    passed: bool
    output: str


class ModeSwitch(Body):
    type = "mode_switch"
    mode: Mode


class Compaction(Body):
    type = "compaction"
    range_uuids: list[str]
    summary: str
    tokens_before: int
    tokens_after: int
    usage: Usage = Field(default_factory=Usage)


class Jump(Body):
    """An event whose parent is not its branch's last event. It brings the progress of that earlier point."""

    from_head: str
    progress: Progress
    report: str = ""  # what happened to the files


class Fork(Jump):
    type = "fork"
    fork_point: str
    options: Options


class Undo(Jump):
    type = "undo"


class Redo(Jump):
    type = "redo"


class BranchSwitch(Body):
    """The branch of the newest event is the current one."""

    type = "branch_switch"
    report: str = ""  # what happened to the files


class TurnEnd(Body):
    type = "turn_end"
    outcome: Ending
    reason: str = ""


class SessionEnd(Body):
    type = "session_end"
    reason: str


class Unknown(Body):
    """An event of a later release, kept as it is."""

    model_config = ConfigDict(extra="allow")


# A new type goes here. The type checker then names each `match` that must decide what it means.
Data = (
    SessionStart
    | Settings
    | SystemPrompt
    | UserMessage
    | Reminder
    | AssistantMessage
    | ToolResult
    | InterruptRequest
    | InterruptResponse
    | Retry
    | Billed
    | Check
    | ModeSwitch
    | Compaction
    | Fork
    | Undo
    | Redo
    | BranchSwitch
    | TurnEnd
    | SessionEnd
    | Unknown
)
TYPES: dict[str, type[Data]] = {kind.type: kind for kind in get_args(Data) if kind is not Unknown}


class Draft(Model):
    """An event that has no place in the log yet. The log takes each uuid once."""

    type: str
    uuid: str
    data: Annotated[Data, GetPydanticSchema(lambda _, schema_of: schema_of(SerializeAsAny[Body]))]

    @classmethod
    def of(cls, uuid: str, data: Data) -> Self:
        return cls(type=data.type, uuid=uuid, data=data)

    @field_validator("data", mode="before")
    @classmethod
    def _by_type(cls, data: object, info: ValidationInfo) -> Data:
        return TYPES.get(info.data.get("type", ""), Unknown).model_validate(data)


class Event(Draft):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    parent: str | None = Field(alias="parentUuid")
    session: str = Field(alias="sessionId")
    timestamp: datetime
    cwd: str
    version: str
    git_branch: str | None = Field(alias="gitBranch")
    branch: int  # from 1
    seq: int  # its place in the session, from 1
    more: bool = Field(default=False, exclude_if=lambda more: not more)  # it counts only together with the next
