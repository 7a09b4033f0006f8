"""The rows that commands list, and print as JSON. Typed dicts: listing must not wait for pydantic."""

from typing import Any, Literal, NotRequired, TypedDict

UNFINISHED = ("running", "waiting", "sleeping")


class Approval(TypedDict):
    id: str
    session: str
    kind: str
    tool: str
    args: dict[str, Any]
    summary: str
    why: str
    diff: str | None
    host: NotRequired[str]  # this and the next: as in its session's `Summary`
    away: NotRequired[bool]


class Summary(TypedDict):
    id: str
    status: str
    cwd: str
    preview: str
    created: str
    updated: str
    parent: str | None
    approval: Approval | None
    host: NotRequired[str]  # this and the next: only for a session on another machine
    away: NotRequired[bool]


class Branch(TypedDict):
    number: int
    leaf: str
    preview: str
    current: bool
    parent: int | None
    undone: bool  # an undo left it behind. A switch makes a branch of it, with the next free number


class Host(TypedDict):
    name: str
    status: Literal["this home", "present", "away", "other key"]
    folders: list[str]


class Cluster(TypedDict):
    hosts: list[Host]
    sessions: list[Summary]  # those of the other hosts


class Tool(TypedDict):
    name: str
    description: str


class Sandbox(TypedDict):
    name: str
    why: str
    works: bool
