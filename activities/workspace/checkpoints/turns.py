"""What a turn's steps ask of checkpoints. Each may be entered again after a kill."""

import asyncio
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from vamp.activities.base.journal import Operation
from vamp.activities.steps.family import ancestors
from vamp.activities.steps.session import Session
from vamp.activities.workspace.checkpoints.pruning import DAY, prune
from vamp.activities.workspace.checkpoints.recorder import Recorder, has_sub_agents
from vamp.activities.workspace.checkpoints.records import Record, record_file
from vamp.activities.workspace.checkpoints.resource import Checkpoints
from vamp.activities.workspace.checkpoints.undoing import move
from vamp.activities.workspace.checkpoints.wording import as_diff
from vamp.settings.home import write_private

HEAD_START = 0.15  # seconds in which the first model call has the machine to itself
PRUNE_EVERY = 600  # seconds, for a store in use


async def begin_turn(session: Session, turn_id: str) -> None:
    """Takes the snapshot that forks start from, in the background. That also makes the next one quick."""
    checkpoints = session.warm[Checkpoints]
    checkpoints.in_background(_start(checkpoints.recorder(session, turn_id)), session.id)


async def before_change(session: Session, turn_id: str) -> None:
    await session.warm[Checkpoints].recorder(session, turn_id).open()


async def before_edit(session: Session, path: Path) -> None:
    """Covers a file that an edit tool is about to change, even if it is ignored or in an added folder."""
    owner = [session, *await ancestors(session)][-1]
    if owner.workspace == session.workspace and (recorder := session.warm[Checkpoints].recorders.get(owner.id)):
        await recorder.cover(path)


async def before_wait(session: Session) -> None:
    """A person is about to be asked, and may save a file the moment that they see the question."""
    checkpoints, turn = session.warm[Checkpoints], session.state.turn
    if turn and (recorder := checkpoints.recorders.get(session.id)) and not has_sub_agents(turn):
        await recorder.close()
        checkpoints.at_work.pop(session.id, None)


async def end_turn(session: Session, turn_id: str) -> None:
    checkpoints = session.warm[Checkpoints]
    recorder = checkpoints.recorder(session, turn_id)
    checkpoints.drop_recorder(session)
    await recorder.close()
    if recorder.record.start:
        checkpoints.in_background(_tidy(checkpoints, recorder.store.folder.name))


async def undo_turns(session: Session, operation: Operation, turn_ids: Sequence[str]) -> str:
    """Turns are given oldest first, here and below. Returns a report for the user."""
    records = await _closed(session, turn_ids)
    async with session.warm[Checkpoints].store_of(session).opened() as git:
        return await move(session, git, operation, records, back=True)


async def redo_turns(session: Session, operation: Operation, turn_ids: Sequence[str]) -> str:
    records = await _closed(session, turn_ids)
    async with session.warm[Checkpoints].store_of(session).opened() as git:
        return await move(session, git, operation, records, back=False)


async def session_diff(session: Session, turn_ids: Sequence[str]) -> str:
    """Includes what a running turn has changed so far."""
    checkpoints = session.warm[Checkpoints]
    records = await asyncio.to_thread(lambda: [Record.load(record_file(session, id)) for id in turn_ids])
    changes = []
    for id, record in zip(turn_ids, records, strict=True):
        changes += record.changes
        if record.span:
            changes += await checkpoints.new_recorder(session, id).pending()
    if any(record.pruned for record in records):
        session.notice("Old checkpoints have been pruned, so the diff lacks the earliest turns.")
    if not changes:
        return ""
    async with checkpoints.store_of(session).opened() as git:
        return await as_diff(session, git, changes)


async def forget(session: Session) -> None:
    """Removes all that only this session's checkpoints hold."""
    checkpoints = session.warm[Checkpoints]
    await checkpoints.abandon(session)
    folder = session.data / "checkpoints"
    for records in list(folder.glob("*")):
        for file in list(records.iterdir()):
            file.unlink()
        await prune(session.home, checkpoints.store(records.name), thorough=True)
    shutil.rmtree(folder, ignore_errors=True)


async def _start(recorder: Recorder) -> None:
    await asyncio.sleep(HEAD_START)
    await recorder.start()


async def _closed(session: Session, turn_ids: Sequence[str]) -> list[Record]:
    records = await asyncio.to_thread(lambda: {id: Record.load(record_file(session, id)) for id in turn_ids})
    for id in [id for id, record in records.items() if record.span]:
        await end_turn(session, id)
        records[id] = Record.load(record_file(session, id))
    return list(records.values())


async def _tidy(checkpoints: Checkpoints, in_use: str) -> None:
    for folder in [each for each in checkpoints.folder.iterdir() if each.is_dir()]:
        mark = folder / "pruned"
        if not mark.exists():
            write_private(mark, b"")
        elif time.time() - mark.stat().st_mtime > (PRUNE_EVERY if folder.name == in_use else DAY):
            mark.touch()
            await prune(checkpoints.home, checkpoints.store(folder.name))
