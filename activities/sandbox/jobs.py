"""Commands that go on in the background. Their record is in the journal, so any worker can find them."""

from vamp.activities.base.journal import Operation
from vamp.activities.sandbox.commands import Command, Sandbox
from vamp.activities.sandbox.output import Excerpt
from vamp.activities.sandbox.running import Running
from vamp.activities.sandbox.secrets import Mask
from vamp.activities.sandbox.spool import Ticket

LONGEST_JOB = 30 * 24 * 3600


async def start_job(sandbox: Sandbox, operation: Operation, command: Command) -> tuple[str, Running]:
    running = await sandbox.start(operation, command)
    id = running.ticket.id[:8]
    _record(sandbox, id).note("place", [running.box.folder.name, running.ticket.id, *command.shown])
    await running.begin()
    return id, running


def find_job(sandbox: Sandbox, id: str) -> Running | None:
    """To check on. Only `open_job` keeps secrets out of its output."""
    if len(id) > 8 or not id.isalnum() or not (place := _record(sandbox, id).recall("place")):
        return None
    box = sandbox.shared.boxes.named(sandbox.setup.site, place[0])
    return Running(sandbox.setup, box, Ticket(box.spool, place[1]), Mask())


async def open_job(sandbox: Sandbox, id: str) -> Running | None:
    if job := find_job(sandbox, id):
        job.mask = await sandbox.mask(_record(sandbox, id).recall("place")[2:])
    return job


def unread_output(sandbox: Sandbox, operation: Operation, id: str, job: Running) -> Excerpt:
    """What the model has not seen. A retry of the operation starts from the same place."""
    if (start := operation.recall("from")) is None:
        start = _record(sandbox, id).recall("read") or 0
        operation.note("from", start, sync=False)
    excerpt = job.printed().excerpt(start)
    _record(sandbox, id).note("read", excerpt.end, sync=False)
    return excerpt


def _record(sandbox: Sandbox, id: str) -> Operation:
    return sandbox.setup.site.operation(f"job-{id}")
