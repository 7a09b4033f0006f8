"""How a race stands, and how it is decided."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid7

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
from vamp.activities.steps.session import Session
from vamp.activities.workspace.checkpoints.applying import Unfinished
from vamp.activities.workspace.checkpoints.worktrees import apply_worktree
from vamp.protocol import events as e
from vamp.protocol.batches import Attempt, Batch
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.parts import Spent
from vamp.protocol.races import Standing
from vamp.protocol.state import State
from vamp.protocol.views import turn_starts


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
        if race.applying:  # a kill or a full disk cut it off
            await _apply(host, race, *race.applying)
        if number is not None and not (race.settled and race.applied == number):
            folder = folder_of(race, number)
            log = await host.logs.open(race.attempts[number - 1].session)
            if log.tree.events and log.tree.state.turn:
                raise VampError(f"Attempt {number} is still running. Wait, or end it with `vamp stop {log.session}`.")
            if not Path(race.task.options.cwd).is_dir():
                raise VampError(f"{race.task.options.cwd} is gone. The changes are kept in {folder}")
            await _apply(host, race, number, str(uuid7()))
        await clear_away(host, race)


async def finish_applying(host: Host) -> None:
    """For a new worker."""
    for race in host.ledger.batches.all():
        if race.applying:
            try:
                await settle(host, race, race.applying[0])
            except (VampError, OSError) as error:
                race.problem = str(error)
                host.ledger.save(race)


async def _apply(host: Host, race: Batch, number: int, id: str) -> None:
    """The attempt's session follows its work to the user's folder, where it can undo it, or go on."""
    log, there = await host.logs.open(race.attempts[number - 1].session), race.task.options
    options = (log.tree.state.options if log.tree.events else there).model_copy(
        update={"cwd": there.cwd, "project": there.project}
    )
    session = Session(host, log, State(options=options), host.engine.environment(log.session))
    turn = next((event.uuid for event in reversed(turn_starts(session.events))), id)
    race.applying = number, id
    try:
        host.ledger.save(race)
        await apply_worktree(folder_of(race, number), session.turns, session.operation(id), turn)
    except (VampError, OSError) as error:
        if isinstance(error, Unfinished) or session.operation(id).recall("done"):
            race.problem = str(error)
        else:
            race.applying = None
        with suppress(OSError):
            host.ledger.save(race)
        raise
    if log.tree.events:
        await log.append(log.tree.current, e.Draft.of(id, e.Settings(options=options)))
    race.applying, race.applied, race.settled, race.ended = None, number, True, None
    host.ledger.save(race)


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
