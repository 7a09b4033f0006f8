"""What passes between a workflow and its activities. A step names its place in the log, never the conversation."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from vamp.protocol.base import Model
from vamp.protocol.events import Draft, Event, TurnEnd
from vamp.protocol.failures import Failure
from vamp.protocol.parts import Question, Spent
from vamp.protocol.signals import Envelope, Errand, Refusal
from vamp.protocol.state import State

WORKFLOW = "Session"
# A task that a dead worker held is handed on after this long: about the time that a new worker takes to start.
WORKFLOW_TASK_SECONDS = 3
ERRAND = "errand"  # its update
RUN_TRIGGER = "run_trigger"
TRIGGER_HEARTBEAT_SECONDS = 3

Occasion = Literal["on_session_start", "checkpoint", "on_approval", "problems", "on_turn_end", "keep_cache"]


class Trigger(Model):
    """The input of an activity that runs beside the loop. Only a renewal of the cache adds an event."""

    session: str
    seq: int
    occasion: Occasion
    about: str  # the id of the turn or the approval, or the time of the renewal


class Start(Model):
    """A workflow's input. Without a state, it reads its branch from the log."""

    session: str
    branch: int = 1
    state: State | None = None
    inbox: list[Envelope] = []
    triggers: list[Trigger] = []  # those that the last run did not see to their end
    wanted: list[Occasion] = []

    @property
    def workflow_id(self) -> str:
        return self.session if self.branch == 1 else f"{self.session}/{self.branch}"


class Action(Model):
    exclusive: ClassVar[bool] = True  # of all else on its branch, so it needs the workflow to be up to date


class Record(Action):
    """With no drafts, it only fetches what the workflow has missed."""

    activity: Literal["record"] = "record"
    drafts: list[Draft] = []


class CallModel(Action):
    activity: Literal["call_model"] = "call_model"
    fallback: int


class DropRequest(Action):
    """Gives up on the model call that is under way."""

    exclusive = False
    activity: Literal["drop_request"] = "drop_request"


class StartSession(Action):
    """Runs the hooks whose output the first request needs."""

    activity: Literal["on_session_start"] = "on_session_start"


class Summarize(Action):
    activity: Literal["compact"] = "compact"
    fallback: int


class RunTool(Action):
    exclusive = False
    activity: Literal["run_tool"] = "run_tool"
    operation: str


class RunReads(Action):
    """Runs calls side by side, for as long as a local activity may. `RunTool` sees to those that it leaves."""

    exclusive = False
    activity: Literal["run_reads"] = "run_reads"
    operations: list[str]


class AwaitProblems(Action):
    """Gives language servers a little time to finish with the turn's edits, and tells the model of new errors."""

    activity: Literal["await_problems"] = "await_problems"


class RunCheck(Action):
    activity: Literal["run_check"] = "run_check"


class EndTurn(Action):
    activity: Literal["end_turn"] = "end_turn"
    end: TurnEnd
    drafts: list[Draft] = []  # messages that a stop overtook


class RunErrand(Action):
    activity: Literal["run_errand"] = "run_errand"
    errand: Annotated[Errand, Field(discriminator="kind")]


AnyAction = (
    Record
    | CallModel
    | DropRequest
    | StartSession
    | Summarize
    | RunTool
    | RunReads
    | AwaitProblems
    | RunCheck
    | EndTurn
    | RunErrand
)


class Step(Model):
    session: str
    branch: int
    seq: int  # of the last event that the workflow knows
    action: Annotated[AnyAction, Field(discriminator="activity")]


class Outcome(Model):
    events: list[Event] = []  # this is where history holds them
    behind: bool = False  # nothing was done: the log had these events already
    more: bool = False  # the log has more events than these
    unfinished: bool = False  # it goes on in the worker, for a regular activity to wait for
    failure: Failure | None = None
    question: Question | None = None
    refusal: Refusal | None = None
    child: Start | None = None  # a workflow to start
    spent: Spent | None = None  # by the session's whole family
    wanted: list[Occasion] | None = None  # those on which there is something to do; None is no news
