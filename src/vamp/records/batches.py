"""Races, schedules and their runs: a JSON file each."""

import logging
from pathlib import Path

from pydantic import ValidationError

from vamp.protocol.batches import Batch
from vamp.protocol.schedules import Schedule
from vamp.records.sessions import pick
from vamp.settings.home import Home, write_private


class Records[R: (Batch, Schedule)]:
    """Read once. Only the worker writes them."""

    def __init__(self, folder: Path, kind: type[R]) -> None:
        self._folder = folder
        self.by_id: dict[str, R] = {}
        for file in sorted(folder.glob("[!.]*.json")):
            try:
                record = kind.model_validate_json(file.read_bytes())
                self.by_id[record.id] = record
            except ValidationError as error:
                logging.getLogger(__name__).warning("%s is ignored. %s", file, error.errors()[0]["msg"])
            except FileNotFoundError:
                pass

    def all(self) -> list[R]:
        return list(self.by_id.values())

    def save(self, record: R) -> None:
        write_private(self._folder / f"{record.id}.json", record.model_dump_json(indent=2).encode(), sync=True)
        self.by_id[record.id] = record

    def remove(self, id: str) -> None:
        if self.by_id.pop(id, None):
            (self._folder / f"{id}.json").unlink(missing_ok=True)


def read_batches(home: Home) -> Records[Batch]:
    return Records(home.root / "batches", Batch)


def read_schedules(home: Home) -> Records[Schedule]:
    return Records(home.root / "schedules", Schedule)


def find_race(batches: Records[Batch], prefix: str) -> Batch:
    races = [batch.id for batch in batches.all() if not batch.schedule]
    return batches.by_id[pick(prefix, races, "race", "vamp race --list")]


def find_schedule(schedules: Records[Schedule], prefix: str) -> Schedule:
    return schedules.by_id[pick(prefix, schedules.by_id, "schedule", "vamp schedule list")]
