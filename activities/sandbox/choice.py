"""Picks a session's kind of sandbox, and says why."""

import asyncio
import time
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

from vamp.activities.sandbox import backends
from vamp.activities.sandbox.backend import Backend
from vamp.activities.sandbox.setup import Setup

SECONDS_BEFORE_RETRY = 5


@dataclass(frozen=True)
class Choice:
    name: str
    why: str
    confined: bool
    requested: bool = False  # the user asked for no sandbox
    broken: bool = False  # the user asked for this one, it doesn't work, and so no command runs


class Chooser:
    """Remembers what works. What failed is tried again later, as the user may have mended it."""

    def __init__(self) -> None:
        names = [module.name for module in iter_modules(backends.__path__)]
        self.backends: dict[str, Backend] = {
            name: import_module(f"{backends.__name__}.{name}").BACKEND() for name in names
        }
        self._trials: dict[object, tuple[float, asyncio.Future[str | None]]] = {}

    async def choose(self, setup: Setup) -> Choice:
        faults: list[str] = []
        for name in self._by_rank(setup) if setup.wanted == "auto" else [setup.wanted]:
            backend = self.backends[name]
            if fault := await self.fault(name, setup):
                faults.append(fault)
            else:
                why = ". ".join([backend.describe(setup), *faults])
                return Choice(name, why, backend.confines, requested=not backend.confines)
        if setup.wanted != "auto":
            return Choice(setup.wanted, faults[0], confined=True, broken=True)
        return Choice("none", " ".join(faults), confined=False)

    async def fault(self, name: str, setup: Setup) -> str | None:
        backend = self.backends[name]
        began, trial = self._trials.get(key := (name, backend.variant(setup)), (0.0, None))
        if not trial or (trial.done() and trial.result() and time.monotonic() - began > SECONDS_BEFORE_RETRY):
            trial = asyncio.ensure_future(backend.fault(setup))
            self._trials[key] = time.monotonic(), trial
        return await asyncio.shield(trial)

    def _by_rank(self, setup: Setup) -> list[str]:
        ranks = {name: rank for name, each in self.backends.items() if (rank := each.rank(setup)) is not None}
        return sorted(ranks, key=ranks.__getitem__)
