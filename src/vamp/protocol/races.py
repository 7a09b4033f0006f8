"""What clients ask of the service about races."""

from typing import Literal

from vamp.protocol.base import Model
from vamp.protocol.events import Event
from vamp.protocol.flags import Flags
from vamp.protocol.parts import Spent
from vamp.protocol.requests import Request

MOST_ATTEMPTS = 16


class Standing(Model):
    number: int
    model: str
    session: str
    folder: str | None
    status: Literal["preparing", "running", "waiting", "sleeping", "done", "failed", "limit", "stopped"]
    detail: str = ""  # what it is doing, or why it ended
    passed: bool | None = None  # its latest check since the last message
    spent: Spent
    files: int = 0
    added: int = 0
    removed: int = 0


class Standings(Model):
    id: str
    until: str | None
    attempts: list[Standing]
    asking: list[Event]  # pending approvals
    half_applied: bool = False  # `problem` says why
    over: bool
    settled: bool
    applied: int | None
    problem: str | None


class StartRace(Request[list[str]]):
    """Gives notices. The race has this request's id."""

    op = "start_race"
    prompt: str
    models: list[str]
    first: bool = False
    flags: Flags


class RaceRequest[Reply = object](Request[Reply]):
    race: str  # an id, or a unique prefix of one


class ShowRace(RaceRequest[Standings]):
    op = "show_race"


class DiffAttempt(RaceRequest[str]):
    """Gives a unified diff."""

    op = "diff_attempt"
    number: int


class SettleRace(RaceRequest[None]):
    """Applies an attempt, or none, and removes the worktrees."""

    op = "settle_race"
    number: int | None


class StopRace(RaceRequest[None]):
    """Stops all attempts, and keeps their worktrees."""

    op = "stop_race"
