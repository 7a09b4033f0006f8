"""Keeps the stores small."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from vamp.activities.workspace.checkpoints.ledger import ledger_of
from vamp.activities.workspace.checkpoints.objects import in_thread
from vamp.activities.workspace.checkpoints.records import Record, record_files
from vamp.activities.workspace.checkpoints.store import NO_COMMIT, Store
from vamp.activities.workspace.git.calls import Git
from vamp.settings.home import Home, write_private

KEPT_DAYS = 30
MOST_BYTES = 5_000_000_000  # of one workspace's store
DAY = 86_400


async def prune(home: Home, store: Store, *, thorough: bool = False) -> None:
    """Drops turns that are too old, then the oldest while the store is too large. `thorough` collects in any case."""
    async with store.opened() as git, store.adding():
        turns = await asyncio.to_thread(_turns, home, store)
        drop = sum(saved < time.time() - KEPT_DAYS * DAY for saved, _, _ in turns)
        if not (thorough or drop or await _size(git) > MOST_BYTES):
            return None
        while True:
            # A turn whose command is still running may be as old as it likes.
            dropped = [file for _, file, record in turns[:drop] if not record.is_open]
            turns = [turn for turn in turns if turn[1] not in dropped]
            for file in dropped:
                await asyncio.to_thread(Record(pruned=True).save, file)
            if not turns:
                return await store.remove()
            await _collect(git, store, await in_thread(partial(_needed, store, [turn[2] for turn in turns])))
            if (drop and not dropped) or len(turns) == 1 or await _size(git) <= MOST_BYTES:
                return None
            drop = len(turns) // 2


def _turns(home: Home, store: Store) -> list[tuple[float, Path, Record]]:
    """Oldest first."""
    turns = []
    for file in record_files(home, store.folder.name):
        with suppress(FileNotFoundError):
            if (record := Record.load(file)) != Record(pruned=True):  # a turn may go on after a long wait
                turns.append((file.stat().st_mtime, file, record))
    return sorted(turns, key=lambda turn: turn[0])


def _needed(store: Store, records: list[Record]) -> set[str]:
    """The objects. It also cuts the ledger down to what forks from these turns need."""
    with ledger_of(store.folder) as ledger:
        ledger.forget_before(min((record.moment for record in records if record.moment), default=ledger.now))
        return set(filter(None, ledger.objects())).union(*(record.objects() for record in records))


async def _size(git: Git) -> int:
    counts = dict(line.split(": ") for line in (await git.line("count-objects", "-v")).splitlines())
    return 1024 * sum(int(counts[key]) for key in ("size", "size-pack", "size-garbage"))


async def _collect(git: Git, store: Store, objects: set[str]) -> None:
    found = await git.line(
        "cat-file", "--batch-check=%(objectname)", input="".join(f"{each}\n" for each in objects).encode()
    )
    refs = "".join(f"{each} refs/kept/{each}\n" for each in found.splitlines() if " " not in each)
    write_private(store.folder / "packed-refs", refs.encode(), sync=True)
    # These two were for the snapshots of 0.1.0, and would keep their files for ever.
    (store.folder / "index").unlink(missing_ok=True)
    write_private(store.folder / "HEAD", NO_COMMIT, sync=True)
    await git("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index", "--window=0")
    await git("prune", "--expire=now")
