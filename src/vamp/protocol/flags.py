"""What a client may ask of a session. It is on the path to the first request, so it loads no pydantic."""

from typing import Literal, TypedDict, get_args

Mode = Literal["normal", "plan"]
Policy = Literal["default", "ask", "yes", "unattended"]
Backend = Literal["auto", "docker", "os", "none"]
Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]  # `default`: the model's own
Tier = Literal["standard", "flex"]

EFFORTS: tuple[str, ...] = get_args(Effort)[1:]  # the levels, lowest first


class Flags(TypedDict, total=False):
    """A setting that is left out stays as the session has it. Paths are absolute."""

    model: str
    effort: Effort
    tier: Tier
    config: str
    mode: Mode
    persona: str
    sandbox: Backend
    add_dirs: list[str]
    allow_home: bool  # a session may start in the home folder, or above it
    policy: Policy
    budget: float
    max_steps: int  # counts the whole session; it and `until` are in force for one turn
    until: str
