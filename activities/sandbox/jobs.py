"""Commands that go on in the background. Their record is in the journal, so any worker can find them."""

from vamp.activities.base.journal import Operation
from vamp.activities.sandbox.boxes import Boxes
from vamp.activities.sandbox.commands import Command, start_command
from vamp.activities.sandbox.output import Excerpt
from vamp.activities.sandbox.running import Running
from vamp.activities.sandbox.secrets import Mask, Secrets
from vamp.activities.sandbox.spool import Ticket
from vamp.activities.steps.session import Session

LONGEST_JOB = 30 * 24 * 3600


async def start_job(session: Session, operation: Operation, command: Command) -> tuple[str, Running]:
    running = await start_command(session, operation, command)
    id = running.ticket.id[:8]
    _record(session, id).note("place", [running.box.folder.name, running.ticket.id, *command.shown])
    await running.begin()
    return id, running


def find_job(session: Session, id: str) -> Running | None:
    """To check on. Only `open_job` keeps secrets out of its output."""
    if len(id) > 8 or not id.isalnum() or not (place := _record(session, id).recall("place")):
        return None
    box = session.warm[Boxes].named(session, place[0])
    return Running(session, box, Ticket(box.spool, place[1]), Mask())


async def open_job(session: Session, id: str) -> Running | None:
    if job := find_job(session, id):
        job.mask = await session.warm[Secrets].mask(session, _record(session, id).recall("place")[2:])
    return job


def unread_output(session: Session, operation: Operation, id: str, job: Running) -> Excerpt:
    """What the model has not seen. A retry of the operation starts from the same place."""
    if (start := operation.recall("from")) is None:
        start = _record(session, id).recall("read") or 0
        operation.note("from", start, sync=False)
    excerpt = job.printed().excerpt(start)
    _record(session, id).note("read", excerpt.end, sync=False)
    return excerpt


def _record(session: Session, id: str) -> Operation:
    return session.operation(f"job-{id}")
