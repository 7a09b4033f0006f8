"""Commands that go on in the background. Their record is in the journal, so any worker can find them."""

import os
from dataclasses import replace

from vamp.activities.base.journal import Operation
from vamp.activities.sandbox.commands import Command, Sandbox
from vamp.activities.sandbox.output import Excerpt
from vamp.activities.sandbox.running import Running
from vamp.activities.sandbox.spool import Ticket
from vamp.activities.sandbox.terminal import as_shown, on_a_terminal
from vamp.protocol.base import Model
from vamp.settings.secrets.mask import Mask

LONGEST_JOB = 30 * 24 * 3600


class About(Model):
    """How a job was started."""

    script: str = ""
    tty: bool = False
    writable: bool = True
    unsandboxed: bool = False


async def start_job(
    sandbox: Sandbox, operation: Operation, command: Command, *, tty: bool = False
) -> tuple[str, Running]:
    running = await sandbox.start(operation, replace(command, script=on_a_terminal(command.script)) if tty else command)
    id = running.ticket.id[:8]
    if tty:
        running.ticket.create("keys")
    about = About(script=command.script, tty=tty, writable=command.writable, unsandboxed=command.unsandboxed)
    _record(sandbox, id).note("about", about.model_dump(), sync=False)
    _record(sandbox, id).note("place", [running.box.folder.name, running.ticket.id, *command.shown])
    await running.begin()
    return id, running


def about_job(sandbox: Sandbox, id: str) -> About:
    return About.model_validate(_record(sandbox, id).recall("about") or {})


def all_jobs(sandbox: Sandbox) -> dict[str, Running]:
    """Oldest first."""
    notes = sorted((sandbox.setup.site.data / "journal").glob("job-*.place"), key=os.path.getmtime)
    return {id: job for note in notes if (job := find_job(sandbox, id := note.stem.removeprefix("job-")))}


def find_job(sandbox: Sandbox, id: str) -> Running | None:
    """To check on. Only `open_job` keeps secrets out of its output."""
    if len(id) > 8 or not id.isalnum() or not (place := _record(sandbox, id).recall("place")):
        return None
    box = sandbox.shared.boxes.named(sandbox.setup.site, place[0])
    return Running(sandbox.setup, box, Ticket(box.spool, place[1]), Mask())


async def open_job(sandbox: Sandbox, id: str) -> Running | None:
    if job := find_job(sandbox, id):
        job.mask = await sandbox.mask(shown_by(sandbox, id))
    return job


def shown_by(sandbox: Sandbox, id: str) -> list[str]:
    """The credential files that the job named."""
    return list(_record(sandbox, id).recall("place")[2:])


def unread_output(sandbox: Sandbox, operation: Operation, id: str, job: Running) -> Excerpt:
    """What the model has not seen. A retry of the operation starts from the same place."""
    if (start := operation.recall("from")) is None:
        start = _record(sandbox, id).recall("read") or 0
        operation.note("from", start, sync=False)
    excerpt = job.printed().excerpt(start)
    _record(sandbox, id).note("read", excerpt.end, sync=False)
    return replace(excerpt, text=as_shown(excerpt.text)) if about_job(sandbox, id).tty else excerpt


def _record(sandbox: Sandbox, id: str) -> Operation:
    return sandbox.setup.site.operation(f"job-{id}")
