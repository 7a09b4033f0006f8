"""What a tool is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field

from vamp.activities.base.journal import Operation
from vamp.activities.steps.session import Session
from vamp.protocol.base import Model
from vamp.protocol.parts import ApprovalKind, Details
from vamp.protocol.steps import Start

MOST_OUTPUT = 30_000  # characters of one result


class Arguments(Model):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True)


class ToolError(Exception):
    """An ordinary failure. Its text is the call's result, so it says what the model can do next."""


class Handoff(Exception):
    """Asks the workflow to start a child workflow, and then to enter the tool again."""

    def __init__(self, child: Start) -> None:
        self.child = child


class Output(Model):
    content: str
    failed: bool = False
    truncated: bool = False
    details: Details = Field(default_factory=Details)


@dataclass(frozen=True)
class Call:
    id: str
    session: Session
    operation: Operation
    approved: bool = False  # a person has said yes to this very call


@dataclass(frozen=True)
class Intent:
    """What a call is about to do. The gate judges this, and knows no tool by name."""

    reads: list[Path] = field(default_factory=list)  # resolved, on the host
    writes: list[Path] = field(default_factory=list)
    command: str | None = None  # a shell line
    network: bool = False
    unsandboxed: bool = False
    subject: str | None = None  # what `tool(pattern)` rules match, if no command or path: a web host
    risk: str | None = None  # a reason of the tool's own to ask
    insists: bool = False  # `risk` is for a person to answer even under --yes or an "always"
    diff: str | None = None  # shown with the question


class Tool[A: Model](ABC):
    name: str
    description: str
    arguments: type[A]

    effect: ClassVar[Literal["read", "note", "write", "command", "other"]]
    """`read` runs in parallel and is simply repeated after a crash. The others are journaled. `note` changes only
    vamp's own records; the rest may change the workspace, so a checkpoint comes first. Plan mode refuses `write`."""

    asks: ClassVar[ApprovalKind] = "tool_approval"
    """The kind of question that a person gets when a call needs approval."""

    repeatable: bool = False
    """Whether `run` may be entered again after a crash, because it picks up from `call.operation` or is harmless
    to repeat. If not, the model is told that the outcome is unknown."""

    def for_session(self, session: Session) -> Self:
        """A tool whose description depends on the project returns a copy."""
        return self

    def offered(self, session: Session) -> bool:
        """Must not change from step to step: a new tool set costs the provider's prompt cache."""
        return not (session.planning and self.effect == "write")

    def schema(self) -> dict[str, Any]:
        return _schema(self.arguments)

    def parse(self, args: dict[str, Any]) -> A:
        return self.arguments.model_validate({name: value for name, value in args.items() if value is not None})

    def summary(self, args: A) -> str:
        """What follows the tool's name on screen and in Temporal's web UI."""
        return str(next(iter(args.model_dump(exclude_unset=True).values()), ""))

    def parallel(self, args: A) -> bool:
        return self.effect == "read"

    async def intent(self, args: A, call: Call) -> Intent:
        """Changes nothing. May raise `ToolError`, so that nobody is asked about a call that cannot work."""
        return Intent()

    @abstractmethod
    async def run(self, args: A, call: Call) -> Output:
        """Blocks the event loop for no more than a few milliseconds. A stop cancels it."""


@cache
def _schema(arguments: type[Model]) -> dict[str, Any]:
    """The argument model's JSON Schema, in the plain form that every provider takes, at the fewest tokens."""
    schema = arguments.model_json_schema()
    definitions = schema.get("$defs", {})

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]] | node
        if len(choices := [each for each in node.get("anyOf", []) if each.get("type") != "null"]) == 1:
            node = choices[0] | {key: value for key, value in node.items() if key != "anyOf"}
        kept: dict[str, Any] = {key: node[key] for key in ("type", "description", "enum", "required") if key in node}
        if "items" in node:
            kept["items"] = plain(node["items"])
        if "properties" in node:
            kept["properties"] = {name: plain(each) for name, each in node["properties"].items()}
        return kept

    return plain(schema)
