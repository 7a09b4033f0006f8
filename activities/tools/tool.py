"""What a tool is."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Literal, Protocol, Self

from pydantic import ConfigDict

from vamp.activities.base.hosts import Grant
from vamp.activities.base.intent import Intent
from vamp.activities.base.journal import Operation
from vamp.activities.base.log.feed import Feed
from vamp.activities.base.results import Output
from vamp.activities.base.site import Site
from vamp.activities.sandbox.commands import Sandbox
from vamp.activities.tools.lsp.pool import Languages
from vamp.activities.tools.memory.search import Library
from vamp.activities.workspace.checkpoints.turns import Turns
from vamp.activities.workspace.files.paths import Workspace
from vamp.protocol.base import Model
from vamp.protocol.events import Event
from vamp.protocol.live import ToolOutput


class Arguments(Model):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True)


class Agents(Protocol):
    """A session's sub-agents."""

    async def check(self, call: str, profile: str | None) -> None:
        """Raises `ToolError` if this call may not have one."""

    async def delegate(self, operation: Operation, task: str, profile: str | None) -> Output: ...


@dataclass(frozen=True)
class Situation:
    """What decides which tools there are. The mode is no part of it: another set would cost the prompt cache."""

    site: Site
    events: Sequence[Event]
    turn: str | None
    allowed: list[str] | None  # None allows all
    is_sub_agent: bool
    notice: Callable[[str], None]


@dataclass(frozen=True)
class Call:
    """One call, and the means to carry it out."""

    id: str
    operation: Operation
    approved: bool  # a person has said yes to this very call
    planning: bool
    feed: Feed
    workspace: Workspace
    sandbox: Sandbox
    turns: Turns  # of the session whose undo covers this call
    languages: Languages
    library: Library
    agents: Agents
    grant: Grant = field(default_factory=Grant)  # what the gate has given it of the network

    def show(self, text: str) -> None:
        self.feed.publish(ToolOutput(call_id=self.id, text=text))


class Tool[A: Model](ABC):
    name: str
    description: str
    arguments: type[A]
    instructions: str = ""  # for the model, from the server that it and others belong to

    effect: ClassVar[Literal["read", "note", "write", "command", "other"]]
    """`read` runs in parallel and is simply repeated after a crash. The others are journaled. `note` changes only
    vamp's own records; the rest may change the workspace, so a checkpoint comes first. Plan mode refuses `write`."""

    repeatable: bool = False
    """Whether `run` may be entered again after a crash, because it picks up from `call.operation` or is harmless
    to repeat. If not, the model is told that the outcome is unknown."""

    def fitted(self, situation: Situation) -> Self:
        """A tool whose description depends on the project returns a copy."""
        return self

    def offered(self, situation: Situation) -> bool:
        """Must not change from step to step: a new tool set costs the provider's prompt cache."""
        return True

    def schema(self) -> dict[str, Any]:
        return _schema(self.arguments)

    def parse(self, args: dict[str, Any]) -> A:
        return self.arguments.model_validate(self.given(unquoted(args, self.schema())))

    def adopt(self, name: str, args: dict[str, Any]) -> dict[str, Any] | None:
        """Its own arguments for a call to another tool that is really meant for this one."""
        return None

    def given(self, args: dict[str, Any]) -> dict[str, Any]:
        """Some models fill in every argument, so an empty one that is optional counts as not given."""
        optional = {name for name, field in self.arguments.model_fields.items() if not field.is_required()}
        empty = {name for name, value in args.items() if value is None or (name in optional and _is_empty(value))}
        return {name: value for name, value in args.items() if name not in empty}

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


def unquoted(value: Any, schema: object) -> Any:
    """Some models send a list or an object as JSON in a string."""
    if not isinstance(schema, dict):
        return value
    kind = {"array": list, "object": dict}.get(str(schema.get("type")))
    if kind and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = parsed if isinstance(parsed := json.loads(value, strict=False), kind) else value
    if isinstance(value, list):
        return [unquoted(each, schema.get("items")) for each in value]
    if isinstance(value, dict) and isinstance(known := schema.get("properties"), dict):
        return {key: unquoted(each, known.get(key)) for key, each in value.items()}
    return value


def _is_empty(value: object) -> bool:
    return value is not False and value in (0, "", [], {})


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
