"""What is known of each turn. It is kept with its session, and names objects in the workspace's store."""

import hashlib
import json
import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from vamp.activities.base.site import Site
from vamp.activities.workspace.checkpoints.changes import Change, Version, object_of
from vamp.activities.workspace.checkpoints.snapshots import Snapshot
from vamp.settings.home import Home, write_private


@dataclass
class Span:
    """A stretch of time in which the agent acts. What changes outside all spans is somebody else's doing."""

    before: Snapshot | None  # None if it could not be taken
    extra: dict[str, Version] = field(default_factory=dict)  # edited files that the snapshot doesn't hold


@dataclass
class Record:
    start: Snapshot | None = None
    changes: list[Change] = field(default_factory=list)
    span: Span | None = None  # the open one
    left_out: list[str] = field(default_factory=list)
    incomplete: bool = False  # a snapshot failed
    pruned: bool = False

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            saved = json.loads(file.read_bytes())
        except FileNotFoundError:
            return cls()
        start, span, changes = saved["start"], saved["span"], [Change(*each) for each in saved["changes"]]
        span = span and Span(span["before"] and Snapshot(**span["before"]), span["extra"])
        return cls(**saved | {"start": start and Snapshot(**start), "span": span, "changes": changes})

    def save(self, file: Path) -> None:
        write_private(file, json.dumps(self, default=_fields).encode(), sync=True)

    def objects(self) -> set[str]:
        span = self.span or Span(None)
        versions = [*span.extra.values(), *(each for change in self.changes for each in change[1:])]
        return {each.commit for each in (self.start, span.before) if each} | {
            object_of(each) for each in versions if each
        }


def _fields(value: Any) -> dict[str, Any]:
    return {each.name: getattr(value, each.name) for each in fields(value)}


def store_name(workspace: Path) -> str:
    return hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]


def record_file(site: Site, turn_id: str) -> Path:
    return site.data / "checkpoints" / store_name(site.workspace.resolve()) / f"{turn_id}.json"


def record_files(home: Home, store: str) -> list[Path]:
    """Those of all sessions."""
    return list(home.session_data("*").parent.glob(f"*/checkpoints/{store}/*.json"))
