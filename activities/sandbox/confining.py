"""What the systems' own sandboxes share."""

import asyncio
import subprocess
from abc import abstractmethod
from pathlib import Path

from vamp.activities.sandbox.layout import Layout
from vamp.activities.sandbox.local import Local
from vamp.activities.sandbox.setup import Setup
from vamp.protocol.errors import VampError

_NAMESPACE_SWITCHES = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel/unprivileged_userns_clone", "0", "1"),
    ("user/max_user_namespaces", "0", "15000"),
)


class OsSandbox(Local):
    """The same runner, under the system's own means of confining a process."""

    title: str
    confines = True

    def rank(self, setup: Setup) -> int:
        return 1

    def describe(self, setup: Setup) -> str:
        return self.title

    async def fault(self, setup: Setup) -> str | None:
        try:
            trial = await self.trial()
            done = await asyncio.to_thread(subprocess.run, trial, capture_output=True, text=True, timeout=30, cwd="/")
        except (VampError, OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        return explain(done.stderr.strip() or f"{trial[0]} exited with {done.returncode}") if done.returncode else None

    def settings(self, setup: Setup, layout: Layout) -> object:
        return layout.fingerprint(whole_machine=True), super().settings(setup, layout)

    @abstractmethod
    async def trial(self) -> list[str]:
        """A command that succeeds if the sandbox works here."""

    @abstractmethod
    def wrap(self, setup: Setup, layout: Layout, argv: list[str]) -> list[str]:
        """A command that runs `argv` confined, with no runner."""


def explain(error: str, settings: Path = Path("/proc/sys")) -> str:
    for name, forbids, allows in _NAMESPACE_SWITCHES:
        if (settings / name).exists() and (settings / name).read_text().strip() == forbids:
            return (
                f"This system forbids the user namespaces that bubblewrap needs ({error}). "
                f"Allow them with `sudo sysctl -w {name.replace('/', '.')}={allows}`, or use Docker."
            )
    if "namespace" in error or "not permitted" in error:
        return f"bubblewrap may not make namespaces here, as is usual inside a container ({error})."
    return f"The OS sandbox failed its self-test ({error})."
