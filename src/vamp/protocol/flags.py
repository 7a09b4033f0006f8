"""What a client may ask of a session. It is on the path to the first request, so it loads no pydantic."""

from typing import Literal, TypedDict

Mode = Literal["normal", "plan"]
Policy = Literal["default", "ask", "yes", "unattended"]
Backend = Literal["auto", "docker", "os", "none"]


class Flags(TypedDict, total=False):
    """A setting that is left out stays as the session has it. Paths are absolute."""

    model: str
    config: str
    mode: Mode
    persona: str
    sandbox: Backend
    add_dirs: list[str]
    policy: Policy
    budget: float
    max_steps: int  # counts the whole session; it and `until` are in force for one turn
    until: str
