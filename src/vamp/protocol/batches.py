"""A batch is one task, tried by sessions in worktrees of their own: a race, or one run of a schedule."""

from datetime import datetime

from vamp.protocol.base import Model
from vamp.protocol.events import TurnEnd
from vamp.protocol.options import Options
from vamp.protocol.steps import Start

RACE, SCHEDULED_RUN = "Race", "ScheduledRun"  # the workflows' names


class Task(Model):
    prompt: str
    options: Options  # `cwd` is the user's own folder


class Attempt(Model):
    session: str
    model: str  # LiteLLM's name
    asked_for: str | None = None  # the user's name for it
    folder: str | None = None
    error: str | None = None  # why it never began
    changes: tuple[int, int, int] | None = None  # files, lines added and lines removed, once its worktree is gone


class Batch(Model):
    """Kept in VAMP_HOME. Each activity goes by this record, so a workflow that is lost can simply start again."""

    id: str
    workflow: str
    created: datetime
    task: Task
    attempts: list[Attempt]
    first: bool = False  # the first attempt to pass is applied
    schedule: str | None = None
    branch: str | None = None  # where a scheduled run commits
    begun: bool = False
    stopped: bool = False
    applied: int | None = None  # the attempt's number, from 1
    applying: tuple[int, str] | None = None  # the same while the files change, and the id of that operation
    end: TurnEnd | None = None  # this and the next are a scheduled run's
    commit: str | None = None
    problem: str | None = None  # why the work is still in its worktree
    settled: bool = False  # the worktrees are no longer needed
    ended: datetime | None = None  # None while the workflow has something to do

    @property
    def kind(self) -> str:
        return SCHEDULED_RUN if self.schedule else RACE


class Ticket(Model):
    """All that history holds of a batch or a schedule."""

    id: str


class Starts(Model):
    sessions: list[Start]


def workflow_id(kind: str, id: str) -> str:
    """A scheduled run's goes on with its time."""
    return f"{'race' if kind == RACE else 'schedule'}-{id}"
