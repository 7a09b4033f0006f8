"""What holds a call back, whatever the gate decides."""

from dataclasses import dataclass
from pathlib import Path

from vamp.protocol.flags import Policy


@dataclass(frozen=True)
class Confinement:
    workspace: Path
    shared: tuple[Path, ...] = ()  # the user's other folders that commands can change
    policy: Policy = "default"
    planning: bool = False
    online: bool = False  # commands have the network without asking
    proxied: bool = False  # they have a network of their own, and leave it only through the proxy
    hosts: tuple[str, ...] = ()  # that the configuration allows
    sandboxed: bool = True
    fault: str | None = None  # why there is no sandbox, though the user wanted one

    def subject_of(self, path: Path | str) -> str:
        """A path as rules name it: from the workspace if it is inside."""
        return str(path).removeprefix(f"{self.workspace}/")
