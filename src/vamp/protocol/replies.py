"""The service's answers that are made of a session's own values."""

from vamp.protocol.base import Model
from vamp.protocol.events import Event
from vamp.protocol.options import Options
from vamp.protocol.parts import Spent

Events = list[Event]


class Description(Model):
    options: Options
    model: str
    models: list[str]  # the configured names
    sandbox: str
    context_window: int | None
    spent: Spent  # with its sub-agents'
    notices: list[str]
    efforts: list[str] = []  # the model's levels, lowest first


class Forked(Model):
    session: str
    branch: int
    cwd: str
    text: str  # of that message, to edit
    report: str
