"""The life of a batch's sessions, from their worktrees to the removal of these. Each step is safe to enter again."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.host import Host
from vamp.activities.steps.masking import attach_masked
from vamp.activities.steps.session import Session
from vamp.activities.steps.worktree_sessions import ready_worktree
from vamp.activities.workspace.checkpoints.worktrees import remove_worktree, worktree_size
from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.batches import Attempt, Batch, Starts
from vamp.protocol.errors import VampError
from vamp.protocol.state import State
from vamp.protocol.steps import Outcome, Start

START_SECONDS = 10


async def prepare_attempts(host: Host, batch: Batch) -> Starts:
    """All worktrees come first, so that the attempts set off together."""
    ledger = host.ledger
    async with ledger.lock(batch.id):
        if not batch.begun:
            openings = await asyncio.gather(*(_opening(host, batch, attempt) for attempt in batch.attempts))
            ledger.save(batch)
            for attempt, drafts in zip(batch.attempts, openings, strict=True):
                if drafts and not batch.stopped:
                    await (log := await host.logs.open(attempt.session)).append(1, *drafts)
                    await host.running.join(log.session, "start", partial(_until_started, log), patience=0)
            batch.begun = True
            ledger.save(batch)
    return Starts(sessions=[Start(session=log.session) for log in await logs_of(host, batch) if log.tree.state.turn])


async def _until_started(log: SessionLog) -> Outcome:
    """Work in flight keeps the watchdog from starting the session itself, as a workflow with no parent."""
    seq = log.tree.seq
    with suppress(TimeoutError):
        await asyncio.wait_for(log.until(lambda: log.tree.seq > seq), START_SECONDS)
    return Outcome()


async def _opening(host: Host, batch: Batch, attempt: Attempt) -> list[e.Draft]:
    if attempt.error or batch.stopped:
        return []
    source = _stand_in(host, batch, attempt)
    try:
        if not source.site.workspace.is_dir():
            raise VampError(f"{source.site.workspace} is gone.")
        options = await ready_worktree(source, attempt.session, branch=batch.branch)
    except (VampError, OSError) as error:
        attempt.error = str(error)
        return []
    attempt.folder = options.cwd
    # Where the shell's own environment is lost, the session stays open to the keys that later commands bring.
    if source.env != host.engine.environment(attempt.session):
        host.engine.set_environment(attempt.session, source.env)
    attachments, images = await attach_masked(replace(source, state=State(options=options)), batch.task.prompt, [])
    datas = (
        e.SessionStart(model=attempt.model, options=options),
        e.UserMessage(content=batch.task.prompt, attachments=attachments, images=images),
    )
    return [e.Draft.of(stable_id(attempt.session, data.type), data) for data in datas]


def _stand_in(host: Host, batch: Batch, attempt: Attempt) -> Session:
    """The attempt's session, whether or not it has begun."""
    options = batch.task.options.model_copy(update={"model": attempt.asked_for})
    log, env = SessionLog(host.home, attempt.session), host.engine.environment(batch.schedule or batch.id)
    return Session(host, log, State(options=options), env)


async def logs_of(host: Host, batch: Batch) -> list[SessionLog]:
    """Without those that never began, or have been deleted."""
    return [log for attempt in batch.attempts if (log := await host.logs.open(attempt.session)).tree.events]


def has_passed(log: SessionLog) -> bool:
    state = log.tree.state
    return bool(state.options.until and not state.turn and state.last_end and state.last_end.outcome == "done")


async def await_attempts(host: Host, batch: Batch) -> None:
    """Until all have ended or, where the first to pass wins, one has passed."""
    logs = await logs_of(host, batch)
    while running := [log for log in logs if log.tree.state.turn]:
        if batch.first and not batch.problem and any(map(has_passed, logs)):
            return
        waits = [asyncio.create_task(log.until_idle()) for log in running]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()


async def stop_attempts(host: Host, batch: Batch) -> None:
    """Their background jobs end too, and so does a set-up command."""
    batch.stopped = True
    host.ledger.save(batch)
    await asyncio.gather(*(host.engine.stop(attempt.session) for attempt in batch.attempts))
    await asyncio.gather(*(host.sandboxes.stop(_stand_in(host, batch, attempt).site) for attempt in batch.attempts))


async def size_of(host: Host, attempt: Attempt) -> tuple[int, int, int]:
    """Looks at the files once for each change to the session."""
    sizes, seq = host.ledger.sizes, (await host.logs.open(attempt.session)).tree.seq
    if attempt.changes:
        return attempt.changes
    if attempt.folder and sizes.get(attempt.session, (None,))[0] != seq:
        with suppress(VampError, OSError):  # it has been removed meanwhile
            sizes[attempt.session] = seq, await worktree_size(Path(attempt.folder))
    return sizes[attempt.session][1] if attempt.session in sizes else (0, 0, 0)


async def clear_away(host: Host, batch: Batch) -> None:
    """Call it under the batch's lock, when the work is where it belongs."""
    ledger = host.ledger
    batch.settled, batch.ended, batch.problem = True, None, None
    await stop_attempts(host, batch)
    for attempt in batch.attempts:
        attempt.changes = await size_of(host, attempt)
        ledger.sizes.pop(attempt.session, None)
        ledger.save(batch)
        await host.sandboxes.discard(_stand_in(host, batch, attempt).site)
        if attempt.folder:
            await remove_worktree(Path(attempt.folder))
    ledger.end(batch)
