"""What comes of a tool call."""

from pydantic import Field

from vamp.protocol.base import Model
from vamp.protocol.parts import Details

MOST_OUTPUT = 30_000  # characters of one result


class ToolError(Exception):
    """An ordinary failure. Its text is the call's result, so it says what the model can do next."""


class Output(Model):
    content: str
    failed: bool = False
    truncated: bool = False
    shown: list[str] = []  # patterns for the names of credential files whose secrets the gate has let it hold
    details: Details = Field(default_factory=Details)
