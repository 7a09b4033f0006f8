"""The rows of `vamp sessions`, `approvals` and `branches`. Plain dicts: listing must not wait for pydantic."""

from typing import Any

from typing_extensions import TypedDict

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


class Summary(TypedDict):
    id: str
    status: str
    cwd: str
    preview: str
    created: str
    updated: str
    parent: str | None
    approval: Approval | None


class Branch(TypedDict):
    number: int
    leaf: str
    preview: str
    current: bool
    parent: int | None
