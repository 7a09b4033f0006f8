"""Takes a snapshot: brings the ledger up to date with the disk. A file that has not changed costs one `lstat`."""

import json
import os
import re
import shutil
import stat
import time
import zlib
from collections.abc import Callable, Collection, Container
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import (
    REBUILDABLE,
    UNKEPT,
    Change,
    Version,
    is_folder,
    is_kept,
    is_under,
    mode_from,
    place_of,
)
from vamp.activities.workspace.checkpoints.ledger import Entries, Ledger
from vamp.activities.workspace.checkpoints.limits import Limits, heaviest
from vamp.activities.workspace.checkpoints.objects import Objects
from vamp.activities.workspace.checkpoints.rebuildable import is_in_build_folder, is_rebuildable
from vamp.activities.workspace.files.disk import folder_of

UNSURE = 0  # a stamp that matches nothing
TICK = 20_000_000  # nanoseconds in which a file may change again without a new time
DEEPEST = 200
ITSELF = "."  # the entry that holds a root's own mode
_SHORT_OF_ROOM = ":room="  # ends the version of a file that a full disk kept out
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LOOSE_OBJECTS = re.compile(r"/objects/[0-9a-f]{2}$")

signature = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")


@dataclass
class Snapshot:
    moment: int = 0
    unkept: list[str] = field(default_factory=list)
    rebuildable: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)  # git's own folders


@dataclass
class _Visit:
    """A folder whose entries have changed."""

    path: str
    stamp: int
    old: Entries
    missing: Version  # what an entry was that `old` lacks: nothing, unless the folder was not kept
    new: Entries = field(default_factory=dict)
    unread: dict[str, os.stat_result] = field(default_factory=dict)


class Scan:
    def __init__(
        self, ledger: Ledger, limits: Limits, hidden: Collection[str], tracked: Callable[[], Container[str]]
    ) -> None:
        """`tracked` gives the files that git tracks, and their folders. It is slow, and seldom needed."""
        self._ledger, self._limits, self._hidden, self._tracked = ledger, limits, hidden, cache(tracked)
        self._above_hidden = set(map(os.path.dirname, hidden))
        self._known = ledger.folders()
        self._began = time.time_ns()
        self._roots: Collection[str] = ()
        self._room = limits.new_bytes
        self._visits: list[_Visit] = []
        self._repositories: set[str] = set()
        self._skipped: list[tuple[str, str]] = []
        self._in_build_folder = cache(lambda folder: is_in_build_folder(folder, place_of(folder, self._roots)))
        self.stopped: Callable[[], bool] = lambda: False

    def take(self, roots: Collection[str], objects: Objects) -> Snapshot:
        self._roots = roots
        self._room = min(self._room, shutil.disk_usage(objects.git.root).free // 2)
        for root in roots:
            self._enter(None, root, root, None if root in self._known else UNKEPT)
        excess = self._excess()
        with objects:  # before the ledger names them
            for visit in self._visits:
                self._read(visit, objects, excess)
        self._ledger.add([change for visit in self._visits for change in self._note(visit)])
        unkept = [path for path, version in self._skipped if version != REBUILDABLE]
        rebuildable = [path for path, version in self._skipped if version == REBUILDABLE]
        return Snapshot(self._ledger.now, unkept, rebuildable, sorted(self._repositories))

    def _enter(self, parent: int | None, name: str, path: str, missing: Version) -> int | None:
        """How many new files are in it, at any depth. None if it cannot be read."""
        if self.stopped():
            raise TimeoutError
        try:
            folder = os.open(name, _FOLDER, dir_fd=parent)
        except FileNotFoundError, NotADirectoryError:
            self._visits.append(_Visit(path, UNSURE, self._ledger.entries(path), missing))
            return 0
        except PermissionError:
            return None
        try:
            return self._walk(folder, path, missing)
        except PermissionError:
            return None
        finally:
            os.close(folder)

    def _walk(self, folder: int, path: str, missing: Version) -> int:
        names = os.listdir(folder)
        if path in self._above_hidden:  # before the stamp, since another shell's variables may hide other files
            names = [name for name in names if f"{path}/{name}" not in self._hidden]
        if path.endswith("/.git") or ("HEAD" in names and ("commondir" in names or {"objects", "refs"} <= {*names})):
            self._repositories.add(path)
        names += [ITSELF] * (path in self._roots)
        # Before its first `git gc`, a repository may hold an object for each file. Git never changes one in place.
        crowd = len(names) > 64 and _LOOSE_OBJECTS.search(path) and is_under(path, self._repositories)
        statuses = _statuses(folder, [ITSELF] if crowd else names)
        stamp = hash((zlib.crc32(os.fsencode("/".join(names))), *map(signature, statuses.values())))
        if (known := self._known.get(path)) and known.stamp == stamp:
            return self._pass_through(folder, path, json.loads(known.notable))
        visit = _Visit(path, stamp, self._ledger.entries(path) if known else {}, None if known else missing)
        self._visits.append(visit)
        return self._compare(folder, visit, _statuses(folder, names) if crowd else statuses)

    def _pass_through(self, folder: int, path: str, notable: dict[str, str]) -> int:
        for name, version in notable.items():
            if not is_kept(version):
                self._skipped.append((f"{path}/{name}", version))
            elif name != ITSELF:
                self._enter(folder, name, f"{path}/{name}", None)
        return 0

    def _compare(self, folder: int, visit: _Visit, statuses: dict[str, os.stat_result]) -> int:
        count = 0
        for name, status in statuses.items():
            path, stamp = f"{visit.path}/{name}", hash(signature(status))
            old_stamp, old = visit.old.get(name, (UNSURE, visit.missing))
            if name == ITSELF:
                visit.new[name] = stamp, mode_from(status)
            elif old and old_stamp == stamp and not (is_folder(old) or self._may_fit_now(old)):
                visit.new[name] = stamp, old
            elif stat.S_ISDIR(status.st_mode):
                version, inside = self._subfolder(folder, name, path, status, old)
                visit.new[name], count = (stamp, version), count + inside
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                visit.unread[name], count = status, count + (name not in visit.old)
            if count > self._limits.new_files and self._may_skip(visit.path):
                break
        return count

    def _subfolder(self, parent: int, name: str, path: str, status: os.stat_result, old: Version) -> tuple[str, int]:
        if is_rebuildable(path) and (old == REBUILDABLE or self._may_skip(path)):
            return REBUILDABLE, 0
        mark, missing = len(self._visits), None if is_kept(old) else old
        count = self._enter(parent, name, path, missing) if path.count("/") < DEEPEST else None
        if (count is None and path not in self._known) or (
            (count or 0) > self._limits.new_files and self._may_skip(path)
        ):
            del self._visits[mark:]
            return self._left_out(path, status), 0
        return mode_from(status), 0 if path in self._repositories else count or 0

    def _may_skip(self, folder: str) -> bool:
        """Not one whose files are kept already, or else a command could shed their cover by adding a marker."""
        if folder in self._roots or is_under(folder, self._repositories):
            return False
        return not (folder in self._known and self._ledger.entries(folder)) and folder not in self._tracked()

    def _may_fit_now(self, version: str) -> bool:
        """Only with far more room, or each snapshot would take half of what is left."""
        room_then = version.partition(_SHORT_OF_ROOM)[2]
        return bool(room_then) and self._room >= min(2 * int(room_then) + 1, self._limits.new_bytes)

    def _left_out(self, folder: str, status: os.stat_result) -> str:
        return REBUILDABLE if self._in_build_folder(folder) else f"{UNKEPT}:{hash(signature(status))}"

    def _excess(self) -> set[str]:
        """Which files are left out, so that the rest fits. Git's own would stop it working if they were."""
        limits = self._limits
        sizes = {
            f"{visit.path}/{name}": status.st_size
            for visit in self._visits
            if not is_under(visit.path, self._repositories) or "/lfs/" in visit.path
            for name, status in visit.unread.items()
            if status.st_size <= limits.file_bytes
        }
        if len(sizes) <= limits.new_files and sum(sizes.values()) <= self._room:
            return set()
        tracked = self._tracked()
        held = {f"{visit.path}/{name}" for visit in self._visits for name, old in visit.old.items() if is_kept(old[1])}
        new = {path: 1 for path in sizes if path not in tracked and path not in held}
        crowded = heaviest(new, limits.new_files)
        excess = {path for path in new if is_under(path, crowded)}
        heavy = heaviest({path: size for path, size in sizes.items() if path not in excess}, self._room)
        return excess | {path for path in sizes if is_under(path, heavy)}

    def _read(self, visit: _Visit, objects: Objects, excess: set[str]) -> None:
        if not visit.unread:
            return
        stamp, visit.stamp = visit.stamp, UNSURE
        with suppress(FileNotFoundError, NotADirectoryError), folder_of(Path(visit.path, "entry")) as folder:
            visit.stamp = stamp
            for name, status in visit.unread.items():
                if self.stopped():
                    raise TimeoutError
                version: Version = UNKEPT
                if status.st_size <= self._limits.file_bytes and f"{visit.path}/{name}" not in excess:
                    version = _kept(objects, folder, name, visit.old.get(name, (UNSURE, None))[1])
                recent = self._began - status.st_ctime_ns < (TICK if status.st_ctime_ns % 10**9 else 2 * 10**9)
                if recent or not version:
                    visit.stamp = UNSURE
                if version:
                    version = self._left_out(visit.path, status) if version == UNKEPT else version
                    if (
                        version != REBUILDABLE
                        and f"{visit.path}/{name}" in excess
                        and self._room < self._limits.new_bytes
                    ):
                        version += f"{_SHORT_OF_ROOM}{self._room}"
                    visit.new[name] = UNSURE if recent else hash(signature(status)), version

    def _note(self, visit: _Visit) -> list[Change]:
        waits_for_room = any(_SHORT_OF_ROOM in version for _, version in visit.new.values())
        self._ledger.put(visit.path, UNSURE if waits_for_room else visit.stamp, visit.new)
        changes = []
        for name in visit.old.keys() | visit.new.keys():
            path = visit.path if name == ITSELF else f"{visit.path}/{name}"
            before, after = visit.old.get(name, (0, visit.missing))[1], visit.new.get(name, (0, None))[1]
            if name == ITSELF and not (before and after):
                continue
            if after and not is_kept(after):
                self._skipped.append((path, after))
            if is_folder(before) and not is_folder(after):
                changes += self._drop(path)
            if before != after and (name in visit.old or not visit.missing):  # else it has only come into view
                changes.append(Change(path, before, after))
        return changes

    def _drop(self, folder: str) -> list[Change]:
        changes = []
        for name, (_, version) in self._ledger.entries(folder).items():
            if name != ITSELF:
                changes += self._drop(f"{folder}/{name}") if is_folder(version) else []
                changes.append(Change(f"{folder}/{name}", version, None))
        self._ledger.drop(folder)
        return changes


def _statuses(folder: int, names: list[str]) -> dict[str, os.stat_result]:
    statuses = {}
    for name in names:
        try:
            statuses[name] = os.lstat(name, dir_fd=folder)
        except FileNotFoundError:
            continue
    return statuses


def _kept(objects: Objects, folder: int, name: str, known: Version) -> Version:
    try:
        return objects.keep(folder, name, known)
    except FileNotFoundError:
        return None
    except PermissionError, EOFError:
        return UNKEPT
