"""What passes between a workflow and its activities. A step names its place in the log, never the conversation."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from vamp.protocol.base import Model
from vamp.protocol.events import Draft, Event, TurnEnd
from vamp.protocol.failures import Failure
from vamp.protocol.parts import Question, Spent
from vamp.protocol.signals import Envelope, Errand
from vamp.protocol.state import State

WORKFLOW = "Session"
# A task that a dead worker held is handed on after this long: about the time that a new worker takes to start.
WORKFLOW_TASK_SECONDS = 3


class Start(Model):
    """A workflow's input. Without a state, it reads its branch from the log."""

    session: str
    branch: int = 1
    state: State | None = None
    inbox: list[Envelope] = []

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


class Summarize(Action):
    activity: Literal["compact"] = "compact"
    fallback: int


class RunTool(Action):
    exclusive = False
    activity: Literal["run_tool"] = "run_tool"
    operation: str


class RunCheck(Action):
    activity: Literal["run_check"] = "run_check"


class EndTurn(Action):
    activity: Literal["end_turn"] = "end_turn"
    end: TurnEnd
    drafts: list[Draft] = []  # messages that a stop overtook


class RunErrand(Action):
    activity: Literal["run_errand"] = "run_errand"
    errand: Annotated[Errand, Field(discriminator="kind")]


AnyAction = Record | CallModel | Summarize | RunTool | RunCheck | EndTurn | RunErrand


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
    child: Start | None = None  # a workflow to start
    spent: Spent | None = None  # by the session's whole family
