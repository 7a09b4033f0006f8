"""`vamp doctor --model`: a few real calls to a model."""

from typing import Literal, TypedDict

from vamp.protocol.requests import Inquiry


class Finding(TypedDict):
    name: str
    verdict: Literal["ok", "warn", "skip", "fail"]  # `warn`: vamp works, but worse or at a higher price
    detail: str


class Report(TypedDict):
    findings: list[Finding]
    calls: int
    tokens: int
    cost: float | None  # USD; None where no price is known


class Probe(Inquiry[Report]):
    """Of the model that `flags` names. It costs a few cents, and leaves no session."""

    op = "probe"
