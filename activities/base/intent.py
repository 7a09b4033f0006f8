"""What a call is about to do. The gate judges this, and knows no tool by name."""

from dataclasses import dataclass, field
from pathlib import Path

from vamp.protocol.parts import ApprovalKind

# A rule with one of these names holds for the act, whichever tool does it.
READING, WRITING, COMMITTING = "read_file", "write_file", "git_commit"


@dataclass(frozen=True)
class Intent:
    tool: str = ""  # the name that rules know the call by
    changes: bool = False  # it cannot work without changing something, so plan mode refuses it
    reads: list[Path] = field(default_factory=list)  # resolved, on the host
    writes: list[Path] = field(default_factory=list)
    stands_for: list[tuple[str, Path]] = field(default_factory=list)  # other tools whose rules hold for these paths
    command: str | None = None  # a shell line
    mentions: list[str] = field(default_factory=list)  # the files that it names and that exist, resolved
    redirects: list[str] = field(default_factory=list)  # the files that it sends output to, resolved
    network: bool = False
    hosts: tuple[str, ...] = ()  # that the command asks to reach
    unsandboxed: bool = False
    subject: str | None = None  # what `tool(pattern)` rules match, if no command or path: a web host
    risk: str | None = None  # a reason of the tool's own to ask
    insists: bool = False  # `risk` is for a person to answer even under --yes or an "always"
    question: ApprovalKind = "tool_approval"
    diff: str | None = None  # shown with the question
