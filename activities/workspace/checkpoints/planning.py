"""Works out the steps that carry changes over to files that may have other changes by now."""

import asyncio
import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import (
    GIT_EXECUTABLE,
    GIT_FILE,
    LINK,
    Change,
    Version,
    bits_of,
    by_file,
    is_folder,
    is_kept,
    is_under,
    mode_of,
    object_of,
    on_disk,
)
from vamp.activities.workspace.checkpoints.objects import Objects
from vamp.activities.workspace.files.disk import MOST_EDIT_BYTES, content_of
from vamp.activities.workspace.git.calls import GitError
from vamp.settings.secrets.names import is_credential_file

os.umask(UMASK := os.umask(0o077))


class Conflict(Exception):
    pass


@dataclass
class Plan:
    steps: dict[str, Change] = field(default_factory=dict)  # from what is on disk now
    merged: list[str] = field(default_factory=list)  # these keep the changes that others have made
    conflicts: list[Change] = field(default_factory=list)


def plan(objects: Objects, changes: Sequence[Change], roots: Collection[str]) -> Plan:
    made, passed = Plan(), {(change.path, change.after) for change in changes}
    chains = by_file(changes)
    for path, chain in chains.items():
        try:
            current = version = on_disk(path)
            if len(chain) == 1 and any((path, each) in passed for each in (current, as_in_git(current))):
                chain = [chain[0]._replace(before=current)]  # some of its changes have been made already
            for change in chain:
                exact = Change(path, _exact(path, change.before, current), _exact(path, change.after, current))
                version = _merge(objects, version, exact, current)
        except Conflict, OSError:
            made.conflicts.append(chain[-1])
            continue
        if version != current:
            made.steps[path] = Change(path, current, version)
            made.merged += [path] * (object_of(version) != object_of(chain[-1].after))
    _add_folders(made)
    for path, chain in chains.items():
        if path in made.steps and not chain[-1].after and mode_of(chain[-1].before) in (GIT_FILE, GIT_EXECUTABLE):
            _remove_parents(made, path, roots)  # git has no record of folders
    _spare_full_folders(made)
    return made


def as_in_git(version: Version) -> Version:
    if not object_of(version) or mode_of(version) == LINK:
        return version
    return f"{GIT_EXECUTABLE if bits_of(version) & 0o100 else GIT_FILE} {object_of(version)}"


def _exact(path: str, version: Version, current: Version) -> Version:
    """Git knows only whether a file is executable. Its other permissions stay as they are."""
    if mode_of(version) not in (GIT_FILE, GIT_EXECUTABLE):
        return version
    usual = 0o600 if is_credential_file(Path(path)) else 0o666 & ~UMASK
    bits = bits_of(current) if object_of(current) and mode_of(current) != LINK else usual
    if bool(bits & 0o100) != (mode_of(version) == GIT_EXECUTABLE):
        bits = bits & ~0o111 if bits & 0o100 else bits | (bits & 0o444) >> 2
    return f"{bits:04o} {object_of(version)}"


def _merge(objects: Objects, version: Version, change: Change, current: Version) -> Version:
    if not (is_kept(change.before) and is_kept(change.after)):
        raise Conflict
    if version in (change.before, change.after):
        return change.after
    if is_folder(version) and not object_of(change.before):  # only its mode differs
        return version if is_folder(change.after) else change.after
    if version is None and not object_of(change.before):
        return None if is_folder(change.after) else change.after
    versions = (version, change.before, change.after)
    ours, base, theirs = modes = [mode_of(each) for each in versions]
    if LINK in modes or not all(map(object_of, versions)):
        raise Conflict
    if version == current:  # a move that fails puts it back
        objects.put(content_of(Path(change.path)) or b"")
    return f"{theirs if ours == base else ours} {_merged_content(objects, versions)}"


def _merged_content(objects: Objects, versions: tuple[Version, Version, Version]) -> str:
    ours, base, theirs = map(object_of, versions)
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    if max(map(objects.size, versions)) > MOST_EDIT_BYTES:
        raise Conflict
    with tempfile.TemporaryDirectory(dir=objects.git.root) as folder:
        files = [Path(folder, str(index)) for index in range(3)]
        for file, version in zip(files, versions, strict=True):
            file.write_bytes(objects.read(version))
        try:
            return objects.put(asyncio.run(objects.git("merge-file", "--stdout", *files)))
        except GitError:  # the changes overlap, or the file is binary
            raise Conflict from None


def _add_folders(made: Plan) -> None:
    """Each step needs a folder around it that can be written. One that is read-only gets a step, which opens it."""
    for path in sorted(made.steps):
        step, folder, missing = made.steps[path], os.path.dirname(path), []
        while not (version := made.steps[folder].after if folder in made.steps else _folder_at(folder)):
            if folder in made.steps and is_folder(made.steps[folder].before) and not step.after:
                break
            missing.append(folder)
            folder = os.path.dirname(folder)
        locked = folder not in made.steps and not os.access(folder, os.W_OK)
        if step.after and (not is_folder(version) or (locked and os.lstat(folder).st_uid != os.getuid())):
            made.conflicts.append(made.steps.pop(path))
            continue
        if locked:
            made.steps[folder] = Change(folder, version, version)
        for each in missing if step.after else ():
            before = made.steps[each].before if each in made.steps else None
            made.steps[each] = Change(each, before, before if is_folder(before) else f"d{0o777 & ~UMASK:04o}")


def _folder_at(path: str) -> Version:
    """Anything else that is there counts as a file."""
    return on_disk(path) if os.path.isdir(path) else "file" if os.path.lexists(path) else None


def _remove_parents(made: Plan, path: str, roots: Collection[str]) -> None:
    while (path := os.path.dirname(path)) not in roots and is_under(path, roots) and path not in made.steps:
        made.steps[path] = Change(path, on_disk(path), None)


def _spare_full_folders(made: Plan) -> None:
    """A folder goes only if all that is in it does, and nothing comes."""
    needed = {os.path.dirname(path) for path, step in made.steps.items() if step.after}
    for path in sorted(made.steps, reverse=True):
        step = made.steps[path]
        if is_folder(step.before) and not is_folder(step.after):
            inside = (made.steps.get(f"{path}/{name}") for name in os.listdir(path))
            if path in needed or not all(each and not each.after for each in inside):
                made.conflicts += [step] * bool(step.after)
                made.steps[path] = Change(path, step.before, step.before)
