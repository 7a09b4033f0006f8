"""How a race stands, and how it is decided."""

from pathlib import Path

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.batches.attempts import (
    await_attempts,
    clear_away,
    has_passed,
    logs_of,
    size_of,
    stop_attempts,
)
from vamp.activities.steps.family import spent_by
from vamp.activities.steps.host import Host
from vamp.activities.workspace.checkpoints.worktrees import apply_worktree
from vamp.protocol import events as e
from vamp.protocol.batches import Attempt, Batch
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.parts import Spent
from vamp.protocol.races import Standing


async def conclude_race(host: Host, race: Batch) -> None:
    ledger = host.ledger
    winners = sorted(filter(has_passed, await logs_of(host, race)), key=lambda log: log.tree.events[-1].timestamp)
    if race.first and winners and not (race.problem or race.settled):
        try:
            await settle(host, race, [attempt.session for attempt in race.attempts].index(winners[0].session) + 1)
        except (VampError, OSError) as error:
            race.problem = str(error)
            ledger.save(race)
            await await_attempts(host, race)
    async with ledger.lock(race.id):
        if race.settled or not any(attempt.folder for attempt in race.attempts):
            await clear_away(host, race)
        else:
            ledger.end(race)


async def settle(host: Host, race: Batch, number: int | None) -> None:
    """Applies one attempt, or none. If its changes don't apply, everything stays as it is."""
    if number is None and not race.settled:
        await stop_attempts(host, race)  # a set-up command would hold the lock
    async with host.ledger.lock(race.id):
        if number is not None and not (race.settled and race.applied == number):
            folder = folder_of(race, number)
            log = await host.logs.open(race.attempts[number - 1].session)
            if log.tree.events and log.tree.state.turn:
                raise VampError(f"Attempt {number} is still running. Wait, or end it with `vamp stop {log.session}`.")
            if not Path(race.task.options.cwd).is_dir():
                raise VampError(f"{race.task.options.cwd} is gone. The changes are kept in {folder}")
            await apply_worktree(folder, Path(race.task.options.cwd))
            race.applied = number
        await clear_away(host, race)


def folder_of(race: Batch, number: int) -> Path:
    if not 1 <= number <= len(race.attempts):
        raise UsageError(f"There is no attempt {number}: the race has {len(race.attempts)}.")
    if race.settled:
        fate = f"Attempt {race.applied} has been applied" if race.applied else "The race has been discarded"
        raise VampError(f"{fate}, and the worktrees are gone.")
    attempt = race.attempts[number - 1]
    if not attempt.folder:
        raise VampError(f"Attempt {number} has not begun. {attempt.error or ''}".strip())
    return Path(attempt.folder)


async def standing(host: Host, race: Batch, number: int, attempt: Attempt) -> Standing:
    log = await host.logs.open(attempt.session)
    files, added, removed = await size_of(host, attempt)
    if log.tree.events:
        progress = _progress(log) | {"spent": await spent_by(host.session(log))}
    else:
        status = "stopped" if race.stopped and not attempt.error else "failed" if race.begun else "preparing"
        progress = {"status": status, "detail": attempt.error or "", "spent": Spent()}
    who = {"number": number, "model": attempt.asked_for, "session": attempt.session}
    where = {"folder": None if race.settled else attempt.folder, "files": files, "added": added, "removed": removed}
    return Standing.model_validate(who | where | progress)


def _progress(log: SessionLog) -> dict[str, object]:
    state = log.tree.state
    last = next(each.data for each in reversed(log.tree.events) if isinstance(each.data, e.Check | e.UserMessage))
    status: str = state.status
    if turn := state.turn:
        thinking = turn.retry.reason if turn.retry else "checking" if turn.answered else "thinking"
        detail = turn.calls[0].summary if turn.calls else thinking
    else:
        status, detail = (state.last_end.outcome, state.last_end.reason) if state.last_end else ("stopped", "")
    return {"status": status, "detail": detail, "passed": last.passed if isinstance(last, e.Check) else None}
