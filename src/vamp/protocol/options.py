"""How one session runs: what its flags and the configuration came to."""

from vamp.protocol.base import Model
from vamp.protocol.flags import Backend, Effort, Policy, Tier


class Options(Model):
    """Paths are absolute. None defers to the configuration, which is read anew for each step."""

    cwd: str
    project: str | None = None  # set in a worktree: the checkout whose trust, settings and memories it shares
    model: str | None = None
    effort: Effort | None = None
    tier: Tier | None = None
    config: str | None = None
    profile: str | None = None
    tools: list[str] | None = None  # a sub-agent's: those that its parent has
    persona: str | None = None
    sandbox: Backend | None = None
    add_dirs: list[str] = []
    allow_home: bool = False
    policy: Policy = "default"
    budget: float | None = None  # USD, for the session and its children
    max_steps: int | None = None  # for the session and its children
    max_turn_steps: int | None = None
    until: str | None = None
