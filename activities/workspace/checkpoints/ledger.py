"""What a store has seen: each folder as it was last, and every change, in the order of the moments that saw them."""

import json
import os
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from vamp.activities.workspace.checkpoints.changes import Change, Version, by_file, is_folder, is_kept, object_of
from vamp.protocol.errors import VampError

type Entries = dict[str, tuple[int, str]]  # each name's stamp and version

_TABLES = """
CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, stamp INTEGER, notable TEXT);
CREATE TABLE IF NOT EXISTS entries (path BLOB PRIMARY KEY, entries TEXT);
CREATE TABLE IF NOT EXISTS changes (moment INTEGER, path BLOB, before TEXT, after TEXT);
CREATE INDEX IF NOT EXISTS in_order ON changes (moment);
CREATE TABLE IF NOT EXISTS moments (first INTEGER, last INTEGER);
"""


class Folder(NamedTuple):
    stamp: int  # while it stays the same, so do all the entries
    notable: str  # JSON: the entries that are folders, or that are not kept


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        if not (moments := database.execute("SELECT first, last FROM moments").fetchone()):
            moments = (time.time_ns(),) * 2  # so that no moment of a ledger that was lost passes for one of this
            database.execute("INSERT INTO moments VALUES (?, ?)", moments)
        self.first: int = moments[0]
        self.now: int = moments[1]

    def folders(self) -> dict[str, Folder]:
        rows = self._database.execute("SELECT path, stamp, notable FROM folders")
        return {os.fsdecode(path): Folder(stamp, notable) for path, stamp, notable in rows}

    def entries(self, folder: str) -> Entries:
        row = self._database.execute("SELECT entries FROM entries WHERE path = ?", [os.fsencode(folder)]).fetchone()
        return {name: (stamp, version) for name, (stamp, version) in json.loads(row[0]).items()} if row else {}

    def version(self, path: str) -> Version:
        folder, name = os.path.split(path)
        return self.entries(folder).get(name, (0, None))[1]

    def put(self, folder: str, stamp: int, entries: Entries) -> None:
        notable = {
            name: version for name, (_, version) in entries.items() if is_folder(version) or not is_kept(version)
        }
        key = os.fsencode(folder)
        self._database.execute("REPLACE INTO folders VALUES (?, ?, ?)", (key, stamp, json.dumps(notable)))
        self._database.execute("REPLACE INTO entries VALUES (?, ?)", (key, json.dumps(entries)))

    def drop(self, folder: str) -> None:
        self._database.execute("DELETE FROM folders WHERE path = ?", [os.fsencode(folder)])
        self._database.execute("DELETE FROM entries WHERE path = ?", [os.fsencode(folder)])

    def add(self, changes: Iterable[Change]) -> None:
        if rows := [(self.now + 1, os.fsencode(path), before, after) for path, before, after in changes]:
            self.now += 1
            self._database.executemany("INSERT INTO changes VALUES (?, ?, ?, ?)", rows)
            self._database.execute("UPDATE moments SET last = ?", [self.now])

    def since(self, moment: int) -> dict[str, Change]:
        """How each path differs from what it was then."""
        if not self.first <= moment <= self.now:
            raise VampError("The checkpoint of that moment is gone.")
        rows = self._database.execute(
            "SELECT path, before, after FROM changes WHERE moment > ? ORDER BY moment, rowid", [moment]
        )
        chains = by_file(Change(os.fsdecode(path), before, after) for path, before, after in rows)
        return {path: Change(path, chain[0].before, chain[-1].after) for path, chain in chains.items()}

    def forget_before(self, moment: int) -> None:
        self.first = min(max(moment, self.first), self.now)
        self._database.execute("DELETE FROM changes WHERE moment <= ?", [self.first])
        self._database.execute("UPDATE moments SET first = ?", [self.first])

    def objects(self) -> Iterator[str]:
        for (entries,) in self._database.execute("SELECT entries FROM entries"):
            yield from (object_of(version) for _, version in json.loads(entries).values())
        for versions in self._database.execute("SELECT before, after FROM changes"):
            yield from map(object_of, versions)


@contextmanager
def ledger_of(store: Path) -> Generator[Ledger]:
    """One transaction."""
    file = store / "ledger.db"
    try:
        with closing(sqlite3.connect(file)) as database, database:
            database.executescript(f"BEGIN; {_TABLES}")
            yield Ledger(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            file.unlink()  # finished turns don't need it, and the next snapshot starts another
        raise VampError(f"{file}: {error}.") from None
