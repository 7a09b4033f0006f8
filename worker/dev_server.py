"""Temporal's dev server, tuned for one user who is waiting."""

import socket
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from vamp.settings.home import private_dir

# The defaults poll slowly and spread work over partitions, which makes a step six times as slow.
SETTINGS = {
    "history.transferProcessorMaxPollRPS": "2000",
    "history.timerProcessorMaxPollRPS": "2000",
    "history.timerProcessorMaxTimeShift": '"10ms"',
    "system.enableActivityEagerExecution": "true",
    "history.hostLevelCacheMaxSize": "200",  # workflows: those that wait for a person needn't stay in memory
    "history.eventsHostLevelCacheMaxSizeBytes": "2000000",
    "matching.numTaskqueueReadPartitions": "1",
    "matching.numTaskqueueWritePartitions": "1",
}
LEAST_FREE_PAGES = 250  # a megabyte
SIGNS_OF_DAMAGE = (b"disk image is malformed", b"file is not a database", b"no such table")


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def command(binary: Path, database: Path, port: int, ui_port: int) -> list[str]:
    private_dir(database.parent)
    if not (database.exists() and database.stat().st_size):
        _remove(database)  # a journal left from a deleted database would corrupt the new one
    else:
        _shrink(database)
    return [
        *(str(binary), "server", "start-dev", "--db-filename", str(database), "--sqlite-pragma", "journal_mode=WAL"),
        # A power cut may then lose the last moments of history. The log has them: it is synced before each effect.
        *("--sqlite-pragma", "synchronous=NORMAL"),
        *("--ip", "127.0.0.1", "--port", str(port), "--ui-port", str(ui_port), "--log-level", "error"),
        *(word for key, value in SETTINGS.items() for word in ("--dynamic-config-value", f"{key}={value}")),
    ]


def set_aside(database: Path) -> None:
    """Sessions resume from their files. The database is kept, in case one of those is lost as well."""
    if database.exists():
        database.touch()  # it is kept for a month from now
        database.rename(database.with_name(f"damaged-{time.strftime('%Y%m%d-%H%M%S')}.db"))
    _remove(database)


def _shrink(database: Path) -> None:
    """SQLite reuses the pages of deleted history, but never gives them back by itself."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(database, timeout=0, isolation_level=None)) as opened:
        free, pages = (opened.execute(f"PRAGMA {name}_count").fetchone()[0] for name in ("freelist", "page"))
        if free > max(pages // 4, LEAST_FREE_PAGES):
            opened.execute("VACUUM")


def _remove(database: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
