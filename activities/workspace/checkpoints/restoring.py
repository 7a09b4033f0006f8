"""Carries changes over to files that may have other changes by now."""

import asyncio
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from vamp.activities.base.credentials import is_credential_file
from vamp.activities.workspace.checkpoints.changes import EXECUTABLE, LINK, Change, Version, by_file, mode_of, on_disk
from vamp.activities.workspace.checkpoints.store import get, put
from vamp.activities.workspace.files.disk import folder_of, write_draft
from vamp.activities.workspace.git.calls import Git, GitError
from vamp.protocol.base import stable_id

BATCH = 50  # files in memory at once


class Conflict(Exception):
    pass


def batches[T](items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


async def plan(git: Git, changes: Sequence[Change]) -> tuple[list[Change], list[str], list[Change]]:
    """What to do to the files as they are, which of them are merged, and the changes that conflict."""
    steps, merged, conflicts = [], [], []
    passed = {(change.path, change.after) for change in changes}
    for path, chain in by_file(changes).items():
        try:
            current, content = await asyncio.to_thread(on_disk, Path(path))
            version = current
            if len(chain) == 1 and (path, current) in passed:  # some of its changes have been made already
                chain = [chain[0]._replace(before=current)]
            for change in chain:
                if current and version == current and version not in (change.before, change.after):
                    await put(git, mode_of(current), content)
                version = await _merge(git, version, change)
        except Conflict, OSError:
            conflicts.append(chain[-1])
            continue
        if version != current:
            steps.append(Change(path, current, version))
            merged += [path] * (version != chain[-1].after)
    return steps, merged, conflicts


async def _merge(git: Git, current: Version, change: Change) -> Version:
    if current in (change.before, change.after):
        return change.after
    if not (current and change.before and change.after):
        raise Conflict
    versions = (current, change.before, change.after)
    ours, base, theirs = modes = [mode_of(each) for each in versions]
    if LINK in modes:
        raise Conflict
    contents = await get(git, versions)
    with tempfile.TemporaryDirectory(dir=git.root) as folder:
        files = [Path(folder, str(index)) for index in range(3)]
        for file, version in zip(files, versions, strict=True):
            file.write_bytes(contents[version])
        try:
            merged = await git("merge-file", "--stdout", *files)
        except GitError:  # the changes overlap, or the file is binary
            raise Conflict from None
    return await put(git, theirs if ours == base else ours, merged)


async def carry_out(git: Git, steps: Iterable[Change], keep: Iterable[Path]) -> dict[str, str]:
    """Each step is atomic, and one already made is skipped. Returns why some failed. `keep` are never removed."""
    failed: dict[str, str] = {}
    deletions_first = sorted(steps, key=lambda step: step.after is not None)
    for batch in batches(deletions_first):
        contents = await get(git, (step.after for step in batch))
        failed |= await asyncio.to_thread(_make_all, batch, contents, list(keep))
    return failed


def _make_all(steps: Sequence[Change], contents: dict[Version, bytes], keep: list[Path]) -> dict[str, str]:
    failed = {}
    for step in steps:
        try:
            _make(step, contents, keep)
        except OSError as error:
            failed[step.path] = error.strerror or str(error)
    return failed


def _make(step: Change, contents: dict[Version, bytes], keep: list[Path]) -> None:
    path = Path(step.path)
    if (current := on_disk(path)[0]) not in (step.before, step.after):
        raise OSError("It changed meanwhile")
    if step.after is None:
        if current:
            with folder_of(path) as folder:
                os.unlink(path.name, dir_fd=folder)
        _remove_empty(path.parent, keep)
    elif current != step.after:
        _write(path, mode_of(step.after), contents[step.after])


def _remove_empty(folder: Path, keep: list[Path]) -> None:
    with suppress(OSError):
        while folder not in keep and any(map(folder.is_relative_to, keep)):
            with suppress(FileNotFoundError), folder_of(folder) as parent:
                os.rmdir(folder.name, dir_fd=parent)
            folder = folder.parent


def _write(path: Path, mode: str, content: bytes) -> None:
    draft = f".vamp-{stable_id(os.fsencode(path))}"
    with folder_of(path, create=True) as folder:
        try:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
            if mode == LINK:
                os.symlink(content, draft, dir_fd=folder)
            else:
                write_draft(folder, draft, path.name, content, 0o600 if is_credential_file(path) else 0o666)
                bits = os.lstat(draft, dir_fd=folder).st_mode & 0o7777
                if bool(bits & 0o100) != (mode == EXECUTABLE):
                    os.chmod(draft, bits | (bits & 0o444) >> 2 if mode == EXECUTABLE else bits & ~0o111, dir_fd=folder)
            with suppress(OSError):
                os.rmdir(path.name, dir_fd=folder)  # an empty folder may stand in its place
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
