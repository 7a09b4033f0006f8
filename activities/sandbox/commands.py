"""How the rest of vamp runs commands."""

import asyncio
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vamp.activities.base.journal import Operation
from vamp.activities.sandbox.box import Box
from vamp.activities.sandbox.boxes import Boxes
from vamp.activities.sandbox.choice import Choice, os_fault, sandbox_choice
from vamp.activities.sandbox.layout import Layout, digest, temp_folder
from vamp.activities.sandbox.running import Running, boot_id
from vamp.activities.sandbox.secrets import Secrets
from vamp.activities.sandbox.spool import Ending, Ticket, unfinished
from vamp.activities.steps.session import Session
from vamp.protocol.errors import VampError

__all__ = [
    "Choice",
    "Command",
    "CommandResult",
    "discard_sandboxes",
    "run_command",
    "sandbox_choice",
    "sandboxed_argv",
    "start_command",
    "stop_commands",
]

GRACE_SECONDS = 0.3  # for stopped commands to clean up


@dataclass(frozen=True)
class Command:
    script: str
    cwd: Path | str | None = None  # on the host; by default the workspace
    timeout: float | None = None  # seconds; by default the configuration's
    network: bool = False
    writable: bool = True
    unsandboxed: bool = False
    stdin: bytes | str | None = None
    shown: Sequence[str] = ()  # the credential files whose secrets its output may hold


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None  # None if the command did not get to exit
    output: str  # both streams, as they interleaved
    truncated: bool
    ending: Ending

    @property
    def succeeded(self) -> bool:
        return self.ending == "exited" and self.exit_code == 0


async def run_command(
    session: Session, operation: Operation, command: Command, on_output: Callable[[str], None] | None = None
) -> CommandResult:
    """Runs once for an operation, however often it is entered. Cancelling it leaves the command running."""
    running = await start_command(session, operation, command)
    ending, exit_code = await running.wait(on_output)
    excerpt = running.printed().excerpt()
    return CommandResult(exit_code, excerpt.text, excerpt.truncated, ending)


async def start_command(session: Session, operation: Operation, command: Command) -> Running:
    """The operation's command, which starts when it is first waited for."""
    boxes, earlier = session.warm[Boxes], None
    id = digest(operation.id)[:12]
    mask = await session.warm[Secrets].mask(session, command.shown)
    if note := operation.recall("command"):
        box = boxes.named(session, note["sandbox"])
        earlier = Running(session, box, Ticket(box.spool, id), mask)
        # After a power cut, a missing claim proves nothing.
        if earlier.ticket.has("claim") or earlier.ticket.has("stop") or note["boot"] != boot_id():
            return earlier
    if "\0" in command.script:
        raise VampError("A command cannot hold a NUL character.")
    if not session.workspace.is_dir():
        raise VampError(f"The workspace {session.workspace} no longer exists.")
    kind = "none" if command.unsandboxed else await _kind(session)
    network = command.network or session.config.sandbox.network_enabled
    layout = Layout.of(session, writable=command.writable, network=network)
    box = boxes.fitting(session, kind, layout)
    if earlier and earlier.box is not box and not earlier.ticket.create("claim"):
        return earlier
    ticket = Ticket(box.spool, id)
    stdin = command.stdin.encode(errors="replace") if isinstance(command.stdin, str) else command.stdin
    folder = Path(os.path.realpath(layout.workspace / command.cwd)) if command.cwd else layout.workspace
    ticket.write(box.backend.inner_path(layout, folder), command.script, stdin)
    operation.note("command", {"sandbox": box.folder.name, "boot": boot_id()})
    return Running(session, box, ticket, mask, layout, command.timeout or session.config.sandbox.timeout)


async def stop_commands(session: Session) -> None:
    """Kills all that the session's commands and jobs started, under this worker or an earlier one."""

    async def stop(box: Box) -> None:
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

    await asyncio.gather(*map(stop, session.warm[Boxes].of(session)))


async def discard_sandboxes(session: Session) -> None:
    await stop_commands(session)
    session.warm[Boxes].forget(session)
    for folder in (session.data / "sandboxes", temp_folder(session)):
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


async def sandboxed_argv(session: Session, argv: Sequence[str | Path]) -> tuple[list[str], dict[str, str]]:
    """Confines a long-lived child of the worker: the workspace is read-only, and there is no network."""
    if fault := await os_fault(session):
        raise VampError(fault)
    backend, layout = session.warm[Boxes].os, Layout.of(session, writable=False, network=False)
    layout.prepare()
    wrapped = await asyncio.to_thread(backend.wrap, session, layout, [os.fspath(each) for each in argv])
    return wrapped, backend.environment(session, layout)


async def _let_end(box: Box, tickets: list[Ticket]) -> None:
    for ticket in tickets:
        box.send(f"kill {ticket.id}")
    with suppress(TimeoutError):
        async with asyncio.timeout(GRACE_SECONDS):
            while not all(ticket.outcome() for ticket in tickets):
                await asyncio.wait([box.next_ring()])


async def _kind(session: Session) -> str:
    choice = await sandbox_choice(session)
    if choice.broken:
        raise VampError(choice.why)
    return choice.name
