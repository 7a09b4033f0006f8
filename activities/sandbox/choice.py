"""Picks a session's kind of sandbox, and says why."""

import asyncio
import subprocess
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vamp.activities.sandbox.boxes import Boxes
from vamp.activities.sandbox.engine import engine_fault
from vamp.activities.sandbox.images import image_of, names_an_image
from vamp.activities.sandbox.local import OsSandbox
from vamp.activities.steps.session import Session
from vamp.activities.warm import Resource
from vamp.protocol.errors import VampError
from vamp.settings.home import Home

SECONDS_BEFORE_RETRY = 5
_NAMESPACE_SWITCHES = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel/unprivileged_userns_clone", "0", "1"),
    ("user/max_user_namespaces", "0", "15000"),
)


@dataclass(frozen=True)
class Choice:
    name: Literal["docker", "os", "none"]
    why: str
    confined: bool
    requested: bool = False  # the user asked for no sandbox
    broken: bool = False  # the user asked for this one, it doesn't work, and so no command runs


class Trials(Resource):
    """Remembers what works. What failed is tried again later, as the user may have mended it."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._trials: dict[str, tuple[float, asyncio.Future[str | None]]] = {}

    async def fault(self, name: str, attempt: Callable[[], Awaitable[str | None]]) -> str | None:
        began, trial = self._trials.get(name, (0.0, None))
        if not trial or (trial.done() and trial.result() and time.monotonic() - began > SECONDS_BEFORE_RETRY):
            trial = asyncio.ensure_future(attempt())
            self._trials[name] = time.monotonic(), trial
        return await asyncio.shield(trial)


async def sandbox_choice(session: Session) -> Choice:
    wanted = session.options.sandbox or session.config.sandbox.backend
    if wanted == "none":
        return Choice("none", "the sandbox is turned off", confined=False, requested=True)
    order: list[Literal["docker", "os"]] = ["docker", "os"] if names_an_image(session) else ["os", "docker"]
    faults: list[str] = []
    for name in order if wanted == "auto" else [wanted]:
        if fault := await (os_fault if name == "os" else _docker_fault)(session):
            faults.append(fault)
        else:
            what = session.warm[Boxes].os.title if name == "os" else f"Docker, with {image_of(session).tag}"
            return Choice(name, ". ".join([what, *faults]), confined=True)
    if wanted != "auto":
        return Choice(wanted, faults[0], confined=True, broken=True)
    return Choice("none", " ".join(faults), confined=False)


async def os_fault(session: Session) -> str | None:
    """Why the OS sandbox cannot be used here, if it cannot."""
    return await session.warm[Trials].fault("os", lambda: _try_os(session.warm[Boxes].os))


async def _docker_fault(session: Session) -> str | None:
    name = f"docker {session.env.get('DOCKER_HOST')} {session.env.get('DOCKER_CONTEXT')}"
    return await session.warm[Trials].fault(name, lambda: asyncio.to_thread(engine_fault, session.env))


async def _try_os(sandbox: OsSandbox) -> str | None:
    try:
        trial = await sandbox.trial()
        done = await asyncio.to_thread(subprocess.run, trial, capture_output=True, text=True, timeout=30, cwd="/")
    except (VampError, OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return explain(done.stderr.strip() or f"{trial[0]} exited with {done.returncode}") if done.returncode else None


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
