"""Recurring tasks, and what clients ask of the service about them."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, model_validator

from vamp.protocol.base import Model
from vamp.protocol.batches import Batch, Task
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Flags
from vamp.protocol.requests import Request

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
FORM = 'Give minute, hour, day of month, month and day of week, in quotes: "0 3 * * *" is each day at 03:00.'


class Schedule(Model):
    """Kept in VAMP_HOME. Temporal's schedule is made from this, and only rings the bell."""

    id: str
    created: AwareDatetime
    cron: str
    timezone: str
    task: Task
    model: str

    @model_validator(mode="after")
    def _has_times(self) -> Self:
        """One file that was edited badly must not hold up the other schedules."""
        try:
            self.cron = checked_cron(self.cron, self.timezone, self.created)
        except UsageError as error:
            raise ValueError(str(error)) from None
        return self

    def runs(self, batches: Iterable[Batch]) -> list[Batch]:
        """Oldest first."""
        return sorted((batch for batch in batches if batch.schedule == self.id), key=lambda batch: batch.created)

    def due(self, batches: Iterable[Batch]) -> datetime | None:
        """None during a run. It counts from the last one's end, so times that were missed come to one run."""
        ends = [run.ended for run in self.runs(batches)]
        return next_time(self.cron, self.timezone, max([self.created, *filter(None, ends)])) if all(ends) else None


class AddSchedule(Request[list[str]]):
    """Gives notices. The schedule has this request's id."""

    op = "add_schedule"
    cron: str
    timezone: str
    prompt: str
    flags: Flags


class RunSchedule(Request[Batch]):
    """Starts a run now, and gives its `Batch` once its session exists."""

    op = "run_schedule"
    schedule: str


class AwaitRun(Request[Batch]):
    """Gives the `Batch` when its work is on its branch."""

    op = "await_run"
    run: str


class RemoveSchedule(Request[None]):
    op = "remove_schedule"
    schedule: str  # a whole id, so that a repeated request finds nothing else


def next_time(cron: str, timezone: str, after: datetime) -> datetime:
    """Compared in UTC: in the hour that repeats when clocks go back, cronsim may give a time that has passed."""
    from cronsim import CronSim

    times = (each.astimezone(UTC) for each in CronSim(cron, after.astimezone(ZoneInfo(timezone))))
    return next(each for each in times if each > after)


def checked_cron(text: str, timezone: str, now: datetime) -> str:
    """The line in its plain form."""
    from cronsim import CronSimError

    try:
        ZoneInfo(timezone)
    except KeyError, ValueError, OSError:
        raise UsageError(f"There is no time zone {timezone!r}. Give a name such as Europe/Paris.") from None
    fields = SHORTHANDS.get(text.strip().lower(), text).upper().split()
    try:
        if len(fields) != 5:
            raise CronSimError(f"it has {len(fields)} fields, not 5")
        if "L" in fields[2] + fields[4] or "#" in fields[4]:
            raise CronSimError("L and # are not supported")
        next_time(" ".join(fields), timezone, now)
    except (CronSimError, ValueError, StopIteration) as error:
        raise UsageError(f"Bad cron line {text!r}: {str(error).lower() or 'it never comes'}. {FORM}") from None
    return " ".join(fields)
