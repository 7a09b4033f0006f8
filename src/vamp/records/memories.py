"""A project's memories: one SQLite file in the home, for all of the project's folders and worktrees."""

import hashlib
import json
import sqlite3
from collections.abc import Generator, Iterable
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from vamp.protocol.errors import UsageError, VampError
from vamp.records.keywords import any_word_of, spaced
from vamp.records.projects import Project
from vamp.records.sessions import pick
from vamp.settings.home import Home, private_dir

MOST_CHARACTERS = 4_000
MOST_TAGS = 20
LONGEST_TAG = 100

_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memories (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, content TEXT, tags TEXT, created TEXT
);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TABLE IF NOT EXISTS vectors (number INTEGER, model TEXT, vector BLOB, PRIMARY KEY (number, model));
PRAGMA user_version = 1;
COMMIT;
"""


class Memory(NamedTuple):
    number: int  # never given out twice
    id: str
    content: str
    tags: list[str]
    created: str

    def __str__(self) -> str:
        return " ".join([f"[{self.id}]", self.content.replace("\n", "\n  "), *(f"#{tag}" for tag in self.tags)])


class Memories:
    """Any thread and any process may use it. Until the first save there is no file."""

    def __init__(self, home: Home, folder: Path) -> None:
        self._store, self._project = home.root / "memory", Project.at(folder)

    @property
    def file(self) -> Path:
        return self._project.file_in(self._store, ".sqlite", create=False)

    def save(self, content: str, tags: Iterable[str] = ()) -> Memory:
        return self.save_all([(content, tags)])[0]

    def save_all(self, notes: Iterable[tuple[str, Iterable[str]]]) -> list[Memory]:
        """A memory's id comes from its text, so saving it again only adds tags."""
        checked = [(_checked(content), list(tags)) for content, tags in notes]
        with self._open(write=True) as db:
            return [_save(db, content, tags) for content, tags in checked]

    def find(self, prefix: str) -> Memory:
        memories = {memory.id: memory for memory in self.newest()}
        return memories[pick(prefix.strip("[] "), memories, "memory", "vamp memory list")]

    def delete(self, number: int) -> None:
        with self._open(write=True) as db:
            for table, key in (("memories", "number"), ("words", "rowid"), ("vectors", "number")):
                db.execute(f"DELETE FROM {table} WHERE {key} = ?", (number,))

    def newest(self) -> list[Memory]:
        return list(map(_memory, self._read("SELECT * FROM memories ORDER BY number DESC")))

    def get(self, numbers: list[int]) -> list[Memory]:
        """In the order given, without those that have been deleted."""
        query = "SELECT memories.* FROM json_each(?) AS wanted JOIN memories ON number = value ORDER BY wanted.key"
        return list(map(_memory, self._read(query, json.dumps(numbers))))

    def stamp(self) -> tuple[int, int] | None:
        """Changes when a memory comes or goes. None where there are none."""
        rows = self._read("SELECT (SELECT count(*) FROM memories), (SELECT max(number) FROM memories)")
        return (rows[0][0], rows[0][1]) if rows and rows[0][0] else None

    def matching(self, text: str, most: int) -> dict[int, float]:
        """The BM25 scores of memories that share a word with `text`, best first."""
        query = "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ? ORDER BY score DESC LIMIT ?"
        return {row[0]: row[1] for row in self._read(query, words, most)} if (words := any_word_of(text)) else {}

    def unembedded(self, model: str) -> list[Memory]:
        query = "SELECT * FROM memories WHERE number NOT IN (SELECT number FROM vectors WHERE model = ?)"
        return list(map(_memory, self._read(query, model)))

    def put_vectors(self, model: str, vectors: dict[int, bytes]) -> None:
        with self._open(write=True) as db:
            db.executemany(
                "INSERT OR REPLACE INTO vectors SELECT number, ?, ? FROM memories WHERE number = ?",
                [(model, vector, number) for number, vector in vectors.items()],
            )

    def vectors(self, model: str) -> dict[int, bytes]:
        return {row[0]: row[1] for row in self._read("SELECT number, vector FROM vectors WHERE model = ?", model)}

    def _read(self, query: str, *values: object) -> list[sqlite3.Row]:
        if not self.file.exists():
            return []
        with self._open() as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def _open(self, *, write: bool = False) -> Generator[sqlite3.Connection]:
        try:
            if not (file := self._project.file_in(self._store, ".sqlite", create=True)).exists():
                (private_dir(file.parent) / file.name).touch(0o600)
            with closing(sqlite3.connect(file, timeout=30)) as db, db:
                if not db.execute("PRAGMA user_version").fetchone()[0]:
                    db.executescript(_SCHEMA)
                if write:
                    db.execute("BEGIN IMMEDIATE")
                yield db
        except (sqlite3.DatabaseError, OSError) as error:
            raise VampError(f"Cannot use this project's memories in {self.file}: {error}.") from error


def _checked(content: str) -> str:
    content = "\n".join(_storable(content).strip("\ufeff").strip().splitlines())
    if not content:
        raise UsageError("A memory needs some text.")
    if len(content) > MOST_CHARACTERS:
        raise UsageError(f"A memory holds {MOST_CHARACTERS:,} characters, and this has {len(content):,}. Split it.")
    return content


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "")


def _save(db: sqlite3.Connection, content: str, tags: list[str]) -> Memory:
    id = hashlib.sha256(content.encode()).hexdigest()[:12]
    row = db.execute("SELECT * FROM memories WHERE id = ?", (id,)).fetchone()
    given = ("-".join(part.lower().split()).lstrip("#") for tag in tags for part in _storable(tag).split(","))
    tags = sorted({*given, *(_memory(row).tags if row else ())} - {""})
    if len(tags) > MOST_TAGS or any(len(tag) > LONGEST_TAG for tag in tags):
        raise UsageError(f"A memory has at most {MOST_TAGS} tags, of at most {LONGEST_TAG} characters each.")
    saved = db.execute(
        "INSERT INTO memories VALUES (NULL, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET tags = ?3 RETURNING *",
        (id, content, json.dumps(tags), datetime.now(UTC).isoformat(timespec="seconds")),
    ).fetchone()
    db.execute("REPLACE INTO words (rowid, text) VALUES (?, ?)", (saved[0], spaced(" ".join([content, *tags]))))
    return _memory(saved)


def _memory(row: sqlite3.Row) -> Memory:
    return Memory(row[0], row[1], row[2], json.loads(row[3]), row[4])
