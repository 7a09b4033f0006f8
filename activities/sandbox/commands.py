"""How the rest of vamp runs commands."""

import asyncio
import os
import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from vamp.activities.base.hosts import Grant, HostRules
from vamp.activities.base.journal import Operation
from vamp.activities.base.site import Site
from vamp.activities.sandbox.box import Box
from vamp.activities.sandbox.boxes import Boxes
from vamp.activities.sandbox.choice import Choice, Chooser
from vamp.activities.sandbox.confining import OsSandbox
from vamp.activities.sandbox.layout import digest, remove_temp_folders
from vamp.activities.sandbox.network.link import admit
from vamp.activities.sandbox.running import Running, boot_id
from vamp.activities.sandbox.secrets import Secrets
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.spool import Ending, Ticket, unfinished
from vamp.protocol.errors import VampError
from vamp.settings.secrets.mask import Mask

GRACE_SECONDS = 0.3  # for stopped commands to clean up


@dataclass(frozen=True)
class Command:
    script: str
    cwd: Path | str | None = None  # on the host; by default the workspace
    timeout: float | None = None  # seconds; by default the configuration's
    network: bool = False  # all of it, for what the user has typed or configured
    writable: bool = True
    unsandboxed: bool = False
    stdin: bytes | str | None = None
    shown: Sequence[str] = ()  # the credential files whose secrets its output may hold
    irreversible: bool = False  # it may change what undo could not bring back
    grant: Grant = field(default_factory=Grant)


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None  # None if the command did not get to exit
    output: str  # both streams, as they interleaved
    truncated: bool
    ending: Ending

    @property
    def succeeded(self) -> bool:
        return self.ending == "exited" and self.exit_code == 0

    def how_it_failed(self, timeout: float) -> str:
        match self.ending:
            case "exited":
                return f"exited with status {self.exit_code}"
            case "timeout":
                return f"was killed after {timeout:g} seconds"
        return "was cut off, so its outcome is unknown"


class Sandboxes:
    """What the worker keeps for the sandboxes of all sessions."""

    def __init__(self, keys: Collection[str] = ()) -> None:
        self.chooser, self.secrets = Chooser(), Secrets(keys)
        self.boxes = Boxes(self.chooser.backends)
        self.last_unconfined: dict[Path, str] = {}  # the command, by project

    async def stop(self, site: Site) -> None:
        """Kills all that the session's commands and jobs started, under this worker or an earlier one."""
        await asyncio.gather(*map(_stop, self.boxes.of(site)))

    async def discard(self, site: Site) -> None:
        await self.stop(site)
        self.boxes.forget(site)
        await asyncio.to_thread(shutil.rmtree, site.data / "sandboxes", ignore_errors=True)
        await asyncio.to_thread(remove_temp_folders, site.session)


@dataclass(frozen=True)
class Sandbox:
    """One session's."""

    shared: Sandboxes
    setup: Setup
    turn: str = ""  # credential files are looked for once in each
    hosts: Callable[[], HostRules] = HostRules
    at_risk: Callable[[], Sequence[str]] = tuple  # files and folders that undo could not bring back

    async def choice(self) -> Choice:
        return await self.shared.chooser.choose(self.setup)

    def is_proxied(self, choice: Choice) -> bool:
        return self.shared.chooser.backends[choice.name].proxied(self.setup)

    async def mask(self, shown: Sequence[str] = ()) -> Mask:
        return await self.shared.secrets.mask(self.setup, self.turn, shown)

    async def run(
        self, operation: Operation, command: Command, on_output: Callable[[str], None] | None = None
    ) -> CommandResult:
        """Runs once for an operation, however often it is entered. Cancelling it leaves the command running."""
        running = await self.start(operation, command)
        ending, exit_code = await running.wait(on_output)
        excerpt = running.printed().excerpt()
        return CommandResult(exit_code, excerpt.text, excerpt.truncated, ending)

    async def start(self, operation: Operation, command: Command) -> Running:
        """The operation's command, which starts when it is first waited for."""
        boxes, setup, site, earlier = self.shared.boxes, self.setup, self.setup.site, None
        id = digest(operation.id)[:12]
        mask = await self.mask(command.shown)
        if note := operation.recall("command"):
            box = boxes.named(site, note["sandbox"])
            earlier = Running(setup, box, Ticket(box.spool, id), mask)
            # After a power cut, a missing claim proves nothing.
            if earlier.ticket.has("claim") or earlier.ticket.has("stop") or note["boot"] != boot_id():
                return earlier
        if "\0" in command.script:
            raise VampError("A command cannot hold a NUL character.")
        if not site.workspace.is_dir():
            raise VampError(f"The workspace {site.workspace} no longer exists.")
        kind = "none" if command.unsandboxed else await self._kind()
        grant = Grant("all") if command.network or setup.config.network_enabled else command.grant
        proxied = boxes.backends[kind].proxied(setup)
        apart = grant.scope != "named" and (boxes.backends[kind].downloads_apart or not proxied)
        layout = setup.layout(writable=command.writable, network=apart)
        layout = layout.protecting(() if command.irreversible else self.at_risk())
        box = boxes.fitting(setup, kind, layout)
        if earlier and earlier.box is not box and not earlier.ticket.create("claim"):
            return earlier
        if box.backend.layered:
            await box.renew((self.turn, self.shared.last_unconfined.get(site.project)))
        elif command.unsandboxed:
            self.shared.last_unconfined[site.project] = id
        ticket = Ticket(box.spool, id)
        stdin = command.stdin.encode(errors="replace") if isinstance(command.stdin, str) else command.stdin
        folder = Path(os.path.realpath(layout.workspace / command.cwd)) if command.cwd else layout.workspace
        ticket.write(box.backend.inner_path(layout, folder), command.script, stdin)
        operation.note("command", {"sandbox": box.folder.name, "boot": boot_id()})
        way_out = partial(admit, setup, self.hosts(), grant, box, ticket) if proxied else None
        return Running(setup, box, ticket, mask, layout, command.timeout or setup.config.timeout, way_out)

    async def confine(self, argv: Sequence[str | Path]) -> tuple[list[str], dict[str, str]]:
        """For a long-lived child of the worker: the workspace is read-only, and there is no network."""
        if fault := await self.shared.chooser.fault("os", self.setup):
            raise VampError(fault)
        backend, layout = self.shared.chooser.backends["os"], self.setup.layout(writable=False, network=False)
        assert isinstance(backend, OsSandbox)
        layout.prepare()
        wrapped = await asyncio.to_thread(backend.wrap, self.setup, layout, [os.fspath(each) for each in argv])
        return wrapped, backend.environment(self.setup, layout)

    async def _kind(self) -> str:
        choice = await self.choice()
        if choice.broken:
            raise VampError(choice.why)
        return choice.name


async def _stop(box: Box) -> None:
    tickets = unfinished(box.spool)
    for ticket in tickets:
        ticket.create("stop")
    if alive := await box.alive():
        await _let_end(box, [ticket for ticket in tickets if not ticket.create("claim")])
    if alive or tickets:
        await box.kill()
    for ticket in tickets:
        ticket.create("claim")
        ticket.create("end", "stopped\n")
    box.ring()


async def _let_end(box: Box, tickets: list[Ticket]) -> None:
    for ticket in tickets:
        box.send(f"kill {ticket.id}")
    with suppress(TimeoutError):
        async with asyncio.timeout(GRACE_SECONDS):
            while not all(ticket.outcome() for ticket in tickets):
                await asyncio.wait([box.next_ring()])
