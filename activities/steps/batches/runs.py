"""The runs of a schedule."""

import re
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid7
from zoneinfo import ZoneInfo

from vamp.activities.steps.batches.attempts import clear_away, stop_attempts
from vamp.activities.steps.host import Host
from vamp.activities.steps.ledger import Ledger
from vamp.activities.workspace.checkpoints.worktrees import commit_worktree
from vamp.protocol.batches import Attempt, Batch
from vamp.protocol.errors import VampError
from vamp.protocol.schedules import Schedule
from vamp.protocol.views import last_answer, one_line

SUBJECT_LENGTH = 72


def begin_run(ledger: Ledger, id: str, workflow: str, *, held: bool = False) -> Batch | None:
    """The run that this workflow is to see through: the one that it began, or a new one if that is due."""
    if own := next((run for run in ledger.unfinished() if (run.schedule, run.workflow) == (id, workflow)), None):
        return own
    schedule = ledger.schedules.by_id.get(id)
    if schedule and not held and (due := schedule.due(ledger.batches.all())) and due <= datetime.now(UTC):
        return new_run(ledger, schedule, str(uuid7()), workflow)
    return None


def new_run(ledger: Ledger, schedule: Schedule, id: str, workflow: str) -> Batch:
    now = datetime.now(ZoneInfo(schedule.timezone))
    words = "-".join(re.findall(r"[a-z0-9]+", schedule.task.prompt[:200].lower())[:4])[:30].strip("-") or "run"
    run = Batch(
        id=id,
        workflow=workflow,
        created=now.astimezone(UTC),
        task=schedule.task,
        attempts=[Attempt(session=str(uuid7()), model=schedule.model, asked_for=schedule.task.options.model)],
        schedule=schedule.id,
        branch=f"vamp/{words}-{now:%Y%m%d-%H%M}-{id[-4:]}",
    )
    ledger.save(run)
    return run


async def conclude_run(host: Host, run: Batch) -> None:
    """Whatever the turn's outcome, what it changed goes on the branch."""
    ledger, [attempt] = host.ledger, run.attempts
    async with ledger.lock(run.id):
        if attempt.folder and not run.settled:
            await stop_attempts(host, run)
            tree = (await host.logs.open(attempt.session)).tree
            run.end = tree.state.last_end if tree.events else None
            try:
                run.commit = await commit_worktree(Path(attempt.folder), _message(run, last_answer(tree.path())))
            except (VampError, OSError) as error:
                run.problem = f"Could not commit, so the work stays in {attempt.folder}. {error}"
                ledger.end(run)
                return
        await clear_away(host, run)


def _message(run: Batch, answer: str) -> str:
    unfinished = f"Unfinished: {run.end.reason}" if run.end and run.end.outcome != "done" else ""
    parts = (
        one_line(run.task.prompt, SUBJECT_LENGTH),
        unfinished,
        answer.strip(),
        f"Session: {run.attempts[0].session}",
    )
    return "\n\n".join(filter(None, parts)).replace("\0", "")
