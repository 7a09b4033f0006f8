"""What a kind of sandbox must do: start a runner, find it again, and kill it with all that it started."""

import os
import socket
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from vamp.activities.sandbox.layout import Layout
from vamp.activities.sandbox.setup import Setup

IDLE_SECONDS = 900
INNER_SPOOL = Path("/run/vamp")
INNER_TEMP = Path("/tmp")
SANDBOX_MARK = "VAMP_SANDBOX"


@dataclass(frozen=True)
class Channel:
    """Descriptors for a runner's standard input and output."""

    requests: int
    bell: int

    def close(self) -> None:
        os.close(self.requests)
        os.close(self.bell)


class Backend(ABC):
    """`folder` is one sandbox's own, in VAMP_HOME. Only `folder / "spool"` is shared with its commands."""

    confines = True
    downloads_apart = False  # a command that may download has a sandbox of its own, with other caches
    shows_machine = True  # commands have this machine's tools and variables, not an image's
    layered = False  # it shows folders through overlays, which may miss what changes beneath them after the start

    def rank(self, setup: Setup) -> int | None:
        """`auto` takes the lowest that works. None: it is used only when named."""
        return None

    def variant(self, setup: Setup) -> object:
        """What `fault` depends on. Its answer is remembered for as long as this stays the same."""
        return None

    async def fault(self, setup: Setup) -> str | None:
        """Why it cannot be used here, if it cannot."""
        return None

    @abstractmethod
    def describe(self, setup: Setup) -> str: ...

    @abstractmethod
    def settings(self, setup: Setup, layout: Layout) -> object:
        """All that `start` would fix. Commands share a sandbox for as long as this stays the same."""

    @abstractmethod
    async def start(self, setup: Setup, layout: Layout, folder: Path) -> Channel: ...

    @abstractmethod
    async def connect(self, folder: Path) -> Channel | None:
        """None if no runner is alive."""

    @abstractmethod
    async def kill(self, folder: Path) -> None: ...

    def proxied(self, setup: Setup) -> bool:
        """Whether a gateway is the only way out of its network. If not, `Layout.network` opens it wholly."""
        return self.confines

    def network_of(self, folder: Path) -> str:
        """A name for the running sandbox's network. Those that share it share a gateway."""
        return "machine"

    async def open_door(self, setup: Setup, folder: Path) -> socket.socket | None:
        """A connection to network/door.py, running in that network. None if it is the machine's own."""
        return None

    def inner_path(self, layout: Layout, path: Path) -> Path:
        """What commands call a path of the host."""
        return path


def runner_arguments(spool: Path, process_limit: int = 0) -> list[str]:
    return [str(spool / "runner.sh"), str(spool), str(IDLE_SECONDS), str(process_limit)]
