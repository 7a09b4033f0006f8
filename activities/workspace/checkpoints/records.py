"""What is known of each turn. It is kept with its session, and names objects in the workspace's store."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vamp.activities.base.site import Site
from vamp.activities.workspace.checkpoints.changes import Change, Version, object_of
from vamp.settings.home import Home, write_private


@dataclass
class Span:
    """A stretch of time in which commands run. What changes outside all spans is somebody else's doing."""

    moment: int  # of the snapshot before it
    opened: int  # nanoseconds
    repositories: list[str] = field(default_factory=list)
    at_risk: list[str] = field(default_factory=list)  # what that snapshot left out
    known: list[tuple[Change, bool]] = field(
        default_factory=list
    )  # what is no command's, and whether it is this turn's
    tree: str | None = None  # 0.1.0 had a commit in place of the moment


@dataclass
class Record:
    moment: int | None = None  # of the snapshot at the turn's start
    tree: str | None = None  # 0.1.0 had a commit in place of that
    tree_root: str = ""  # what its paths are relative to
    not_in_tree: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    refs: list[Change] = field(default_factory=list)  # git's, from value to value, however they are stored
    commanded: list[str] = field(default_factory=list)  # the paths that changed while a command ran
    contested: list[Change] = field(default_factory=list)  # ... while another session's ran too
    editing: dict[str, Version] = field(default_factory=dict)  # what an edit tool is about to change
    span: Span | None = None  # the open one
    periods: list[tuple[int, int]] = field(default_factory=list)  # of the closed ones
    repositories: list[str] = field(default_factory=list)
    rebuildable: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # not kept, and yet not safe from commands
    has_jobs: bool = False  # which go on while the model thinks
    incomplete: bool = False  # a snapshot failed
    pruned: bool = False

    @classmethod
    def load(cls, file: Path) -> Record:
        try:
            saved = json.loads(file.read_bytes())
        except FileNotFoundError:
            return cls()
        record = cls(**_upgraded(saved) if "start" in saved else saved)
        for changes in (record.changes, record.refs, record.contested):
            changes[:] = [Change(*each) for each in changes]
        if isinstance(span := vars(record)["span"], dict):
            record.span = Span(**span)
            record.span.known = [(Change(*each), own) for each, own in span["known"]]
        return record

    @property
    def is_open(self) -> bool:
        return bool(self.span or self.editing)

    def encoded(self) -> bytes:
        return json.dumps(self, default=vars).encode()

    def save(self, file: Path) -> None:
        write_private(file, self.encoded(), sync=True)

    def objects(self) -> set[str]:
        changes = [*self.changes, *self.contested, *(change for change, _ in (self.span.known if self.span else ()))]
        versions = [*self.editing.values(), *(each for change in changes for each in change[1:])]
        return {*map(object_of, versions), self.tree or "", (self.span and self.span.tree) or ""} - {""}


def _upgraded(saved: dict[str, Any]) -> dict[str, Any]:
    """A record of 0.1.0."""
    start, span = saved.pop("start"), saved.pop("span")
    if start:
        saved |= {"tree": start["commit"], "tree_root": start["root"], "not_in_tree": start["left_out"]}
    if span:
        saved["editing"] = span["extra"]
    if span and (before := span["before"]):
        saved["span"] = {"moment": 0, "opened": 0, "known": [], "tree": before["commit"]}
        saved |= {"tree_root": before["root"], "not_in_tree": before["unknown"]}
    return saved


def store_name(workspace: Path) -> str:
    return hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]


def record_file(site: Site, turn_id: str) -> Path:
    return site.data / "checkpoints" / store_name(site.workspace.resolve()) / f"{turn_id}.json"


def record_files(home: Home, store: str) -> list[Path]:
    """Those of all sessions."""
    return list(home.session_data("*").parent.glob(f"*/checkpoints/{store}/*.json"))
