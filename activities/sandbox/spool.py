"""The files through which the worker and a runner share one command.

    ID.run    the folder, a NUL, and the script       ID.out   the start of the output
    ID.in     standard input                          ID.old   after that, its last two parts,
    ID.claim  made by whoever gets to start it        ID.new     with ID.dropped bytes missing before them
    ID.stop   someone asked for it to end             ID.end   the ending and the exit status
    ID.keys   what is typed on its terminal            ID.git   its changes to git's settings
    ID.env    shell code that sets its variables

Commands can write in this folder, so nothing here follows a link, waits on a pipe or reads without a limit.
"""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast, get_args

from vamp.settings.home import write_private

Ending = Literal["exited", "timeout", "stopped", "memory", "processes", "killed", "unknown"]
Outcome = tuple[Ending, int | None]  # and the exit status


@dataclass(frozen=True)
class Ticket:
    spool: Path
    id: str

    def write(self, folder: Path, script: str, stdin: bytes | None) -> None:
        if stdin is not None:
            write_private(Path(self._file("in")), stdin)
        write_private(Path(self._file("run")), os.fsencode(folder) + b"\0" + script.encode(errors="replace"))

    def has(self, kind: str) -> bool:
        return os.path.lexists(self._file(kind))

    def create(self, kind: str, content: str = "") -> bool:
        """Whether this call was the one to make the file."""
        try:
            descriptor = os.open(self._file(kind), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError, FileNotFoundError:
            return False
        with open(descriptor, "w") as file:
            file.write(content)
        return True

    def size(self, kind: str) -> int:
        try:
            status = os.lstat(self._file(kind))
        except OSError:
            return 0
        return status.st_size if stat.S_ISREG(status.st_mode) else 0

    def read(self, kind: str, length: int, offset: int = 0) -> bytes:
        with suppress(OSError):
            descriptor = os.open(self._file(kind), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                return os.pread(descriptor, length, offset)
            finally:
                os.close(descriptor)
        return b""

    def overwrite(self, kind: str, content: bytes, offset: int) -> None:
        descriptor = os.open(self._file(kind), os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            os.pwrite(descriptor, content, offset)
        finally:
            os.close(descriptor)

    def outcome(self) -> Outcome | None:
        line = self.read("end", 40).decode("ascii", "replace")
        ending, _, status = line.strip().partition(" ")
        if not line.endswith("\n") or ending not in get_args(Ending):
            return None
        return cast(Ending, ending), int(status) if status.isdigit() else None

    def _file(self, kind: str) -> str:
        return f"{self.spool}/{self.id}.{kind}"


def unfinished(spool: Path) -> list[Ticket]:
    names = set(os.listdir(spool)) if spool.is_dir() else set()
    return [Ticket(spool, name[:-4]) for name in names if name.endswith(".run") and f"{name[:-4]}.end" not in names]
