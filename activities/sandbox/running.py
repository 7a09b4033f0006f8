"""Sees one command through: hands it to a runner exactly once, and waits for its end."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from vamp.activities.sandbox.box import Box
from vamp.activities.sandbox.git_settings import save_settings
from vamp.activities.sandbox.layout import Layout, work_folders
from vamp.activities.sandbox.output import Printed, Tail
from vamp.activities.sandbox.repository import remove_redirection
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.spool import Ending, Outcome, Ticket
from vamp.protocol.errors import VampError
from vamp.settings.disk import is_full
from vamp.settings.secrets.mask import Mask

LIVE_SECONDS = 0.1  # between pieces of live output
CHECK_SECONDS = 2  # between checks that nothing has killed the runner's part in the command
MOST_STARTS = 3


@cache
def boot_id() -> str:
    import psutil

    linux = Path("/proc/sys/kernel/random/boot_id")
    return linux.read_text().strip() if linux.exists() else str(psutil.boot_time())


@dataclass
class Running:
    setup: Setup
    box: Box
    ticket: Ticket
    mask: Mask
    layout: Layout | None = None  # set while the command may still need starting
    timeout: float = 0
    admit: Callable[[], Awaitable[None]] | None = None  # readies its way out, once its sandbox is up
    notes: list[str] = field(default_factory=list)  # for the model, on what came after its end

    def printed(self) -> Printed:
        return Printed(self.ticket, self.mask)

    async def wait(self, on_output: Callable[[str], None] | None = None) -> Outcome:
        outcome = await self._follow(on_output)
        if self.box.backend.confines:
            for folder in work_folders(self.setup.site):
                remove_redirection(folder)
            if self.ticket.has("git") and self.box.writable:
                self.notes += await save_settings(self.setup, self.ticket)
        return outcome

    async def _follow(self, on_output: Callable[[str], None] | None) -> Outcome:
        tail, starts, asked, spoiled = Tail(self.ticket, self.mask), 0, -math.inf, False
        while True:
            rung, outcome = self.box.next_ring(), self.ticket.outcome()
            if on_output and (text := tail.read()):
                on_output(text)
            if outcome:
                return outcome
            if self.ticket.has("claim"):
                self.layout = None
            elif self.ticket.has("stop") and self.ticket.create("claim"):
                return self._settle()
            if await self.box.alive():
                if time.monotonic() - asked >= CHECK_SECONDS:
                    if spoiled:  # by the command
                        return self._settle()
                    spoiled = self.ticket.has("end") and not is_full(self.setup.site.home)
                    if self.layout and self.admit:
                        await self.admit()
                    self._ask()
                    asked = time.monotonic()
                await asyncio.wait([rung], timeout=LIVE_SECONDS if on_output else CHECK_SECONDS)
            elif not self.layout or self.ticket.has("claim"):
                await self.box.bury()
                return self._settle()
            else:
                starts, asked = starts + 1, -math.inf
                await self._start(self.layout, starts)

    async def begin(self) -> None:
        """Returns once the command has started."""
        waiting = asyncio.create_task(self.wait())
        try:
            while not waiting.done() and not self.ticket.has("claim"):
                await asyncio.wait([waiting], timeout=0.01)
            if waiting.done():
                waiting.result()
        finally:
            waiting.cancel()

    async def check(self) -> Outcome | None:
        """How it ended, or None while it runs."""
        return None if await self.box.alive() and not self.ticket.outcome() else await self.wait()

    async def kill(self) -> None:
        """Also kills what a command that has ended left running."""
        self.ticket.create("stop")
        if await self.box.alive():
            self.box.send(f"kill {self.ticket.id}")
        await self.wait()

    def _ask(self) -> None:
        """Without a timeout, the runner only checks on the command."""
        self.box.send(
            f"run {self.ticket.id} {math.ceil(self.timeout * 1000)}" if self.layout else f"run {self.ticket.id}"
        )

    async def _start(self, layout: Layout, attempt: int) -> None:
        if attempt > MOST_STARTS:
            cause = re.sub(rb"[\x01\x02]\0\0\0....", b"", self.box.last_words, flags=re.DOTALL)  # Docker's framing
            raise VampError(f"The sandbox did not start: {cause.decode(errors='replace').strip()}. Run `vamp doctor`.")
        starting = self.box.start(self.setup, layout)
        while not starting.done() and not self.ticket.has("stop"):
            await asyncio.wait([starting, self.box.next_ring()], return_when=asyncio.FIRST_COMPLETED)
        if starting.done():
            starting.result()

    def _settle(self) -> Outcome:
        """No runner will say how the command ended."""
        ending: Ending = "stopped" if self.ticket.has("stop") else "unknown"
        self.ticket.create("end", f"{ending}\n")
        return self.ticket.outcome() or (ending, None)
