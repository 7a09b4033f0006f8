"""Tells the home that the service last ran in from a copy of it, and keeps the list of what a copy holds back.

No tool can copy a file's change time, and neither a reboot nor a rename of the home alters it. So the record names
an empty file, the mark, with its change time.
"""

import json
import os
from typing import NamedTuple, Self
from uuid import uuid7

from vamp.settings.home import Home, write_private

ON_HOLD = (
    "This VAMP_HOME was copied or restored, so its unfinished turns, races and schedules are on hold: they may have "
    "gone on in the original. `vamp service resume` lets all go on. A message or an answer lets its own session go on."
)
RECORD = "record.json"


class Origin(NamedTuple):
    is_copy: bool
    held: dict[str, str]  # sessions, races and schedules, each with the id of what it is released with

    @classmethod
    def read(cls, home: Home) -> Self:
        """A home with no record is new, or from before there were any."""
        try:
            content = (home.root / "origin" / RECORD).read_bytes()
        except FileNotFoundError:
            return cls(False, {})
        try:
            mark, changed, held = json.loads(content)
            return cls(os.stat(home.root / "origin" / mark).st_ctime_ns != changed, held)
        except FileNotFoundError, ValueError, TypeError:
            renewed = (home.root / "origin" / RECORD).read_bytes() != content
            return cls.read(home) if renewed else cls(True, {})

    def holds(self, id: str) -> bool:
        return self.is_copy or id in self.held


def claim(home: Home, held: dict[str, str]) -> None:
    """Makes this home the original. The mark is a new one, so that a restore which skips equal files shows too."""
    mark = home.root / "origin" / str(uuid7())
    write_private(mark, b"", sync=True)
    write_private(mark.with_name(RECORD), json.dumps([mark.name, mark.stat().st_ctime_ns, held]).encode(), sync=True)
    for name in set(os.listdir(mark.parent)) - {RECORD, mark.name}:
        mark.with_name(name).unlink(missing_ok=True)
