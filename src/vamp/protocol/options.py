"""How one session runs: what its flags and the configuration came to."""

from typing import Literal

from vamp.protocol.base import Model

Mode = Literal["normal", "plan"]
Policy = Literal["default", "ask", "yes", "unattended"]
Backend = Literal["auto", "docker", "os", "none"]


class Flags(Model):
    """What a client asks for. None leaves a setting as the session has it."""

    model: str | None = None
    config: str | None = None
    mode: Mode | None = None
    persona: str | None = None
    sandbox: Backend | None = None
    add_dirs: list[str] | None = None
    policy: Policy | None = None
    budget: float | None = None
    max_steps: int | None = None  # counts the whole session; it and `until` are in force for one turn
    until: str | None = None


class Options(Model):
    """Paths are absolute. None defers to the configuration, which is read anew for each step."""

    cwd: str
    project: str | None = None  # set in a worktree: the checkout whose trust, settings and memories it shares
    model: str | None = None
    config: str | None = None
    profile: str | None = None
    tools: list[str] | None = None  # a sub-agent's: those that its parent has
    persona: str | None = None
    sandbox: Backend | None = None
    add_dirs: list[str] = []
    policy: Policy = "default"
    budget: float | None = None  # USD, for the session and its children
    max_steps: int | None = None  # for the session and its children
    max_turn_steps: int | None = None
    until: str | None = None
