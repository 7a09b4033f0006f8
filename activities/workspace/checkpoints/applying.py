"""The one operation that changes the user's files for an undo, a redo, a rewind, a switch of branch or a race.

It makes all of its steps or none. All new content is written before any file changes, so a full disk stops it while
there is nothing to take back. Entered again after a kill, it goes on from what it finds on disk.
"""

import errno
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vamp.activities.base.journal import Operation
from vamp.activities.workspace.checkpoints.changes import (
    LINK,
    Change,
    backwards,
    bits_of,
    is_folder,
    mode_of,
    object_of,
    on_disk,
    status_of,
)
from vamp.activities.workspace.checkpoints.objects import Objects, sync_folder
from vamp.activities.workspace.checkpoints.scanning import signature
from vamp.activities.workspace.files.disk import folder_of
from vamp.activities.workspace.git.calls import Git
from vamp.protocol.base import stable_id
from vamp.protocol.errors import VampError


class RolledBack(VampError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"No file was changed. {cause}")


class Unfinished(VampError):
    """Some files have changed, and could not be put back either."""


def change_files(store: Git, operation: Operation, steps: Sequence[Change]) -> None:
    """The steps must be in the journal already, so that a retry is given the same."""
    if operation.recall("done"):
        return
    if not (cause := operation.recall("failure")):
        try:
            _Pass(store, steps, strict=True).run()
        except (OSError, VampError) as error:
            cause = explained(error)
        else:
            with suppress(OSError):
                operation.note("done", True, sync=False)
            return
        with suppress(OSError):
            operation.note("failure", cause)
    try:
        _Pass(store, backwards(steps), strict=False).run()
    except (OSError, VampError) as error:
        raise Unfinished(
            f"Only some of the files were changed. {cause} Putting them back failed too. {explained(error)} "
            "Mend that, and give the same command again to finish."
        ) from None
    raise RolledBack(cause)


def explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full."
    return f"{str(error).rstrip('.')}."


class _Pass:
    def __init__(self, store: Git, steps: Sequence[Change], *, strict: bool) -> None:
        """Unless it is `strict`, it passes over a file that somebody has changed."""
        self._store, self._strict = store, strict
        self._steps = sorted(steps, key=lambda step: step.path)
        self._unsteady = {step.path for step in steps if not (is_folder(step.before) and is_folder(step.after))}
        self._checked: dict[str, object] = {}

    def run(self) -> None:
        try:
            due = [step for step in self._steps if self._open_up(step) or self._is_due(step)]
            with Objects(self._store) as objects:
                for step in due:
                    if object_of(step.after):
                        self._write_draft(objects, step)
            for step in reversed(due):
                self._clear(step)
            for step in due:
                self._fill(step)
        finally:
            for step in self._steps:
                with suppress(OSError), folder_of(draft := self._draft(step)) as folder:
                    os.unlink(draft.name, dir_fd=folder)
        for step in reversed(due):
            if is_folder(step.after):
                _chmod(step.path, bits_of(step.after))
        for each in {os.path.dirname(step.path) for step in due}:
            with suppress(OSError):
                sync_folder(each)

    def _open_up(self, step: Change) -> bool:
        """A folder can be written until the end, when it gets its mode."""
        if not (is_folder(step.before) or is_folder(step.after)) or not is_folder(now := _folder_version(step.path)):
            return False
        if bits_of(now) & 0o700 != 0o700:
            _chmod(step.path, bits_of(now) | 0o700)
        return True

    def _is_due(self, step: Change) -> bool:
        self._checked[step.path] = _signature(step.path)
        now = on_disk(step.path)
        cleared = now is None and (is_folder(step.before) or is_folder(step.after))
        if now != step.after and now != step.before and not cleared:
            return self._changed_meanwhile(step)
        return now != step.after

    def _is_as_checked(self, step: Change) -> bool:
        """Writing the drafts takes time, in which the user may save."""
        now = _signature(step.path)
        # Replacing one hard link changes the time of the others.
        if now is None or now == self._checked.get(step.path) or on_disk(step.path) == step.before:
            return True
        return self._changed_meanwhile(step)

    def _changed_meanwhile(self, step: Change) -> bool:
        if self._strict:
            raise VampError(f"{step.path} changed meanwhile.")
        return False

    def _draft(self, step: Change) -> Path:
        """In the nearest folder that is there throughout, where a retry will look for it too."""
        folder = os.path.dirname(step.path)
        while folder in self._unsteady:
            folder = os.path.dirname(folder)
        return Path(folder, f".vamp-{stable_id(os.fsencode(step.path))}")

    def _write_draft(self, objects: Objects, step: Change) -> None:
        with folder_of(draft := self._draft(step)) as folder:
            with suppress(FileNotFoundError):
                os.unlink(draft.name, dir_fd=folder)
            if mode_of(step.after) == LINK:
                return os.symlink(objects.read(step.after), draft.name, dir_fd=folder)
            with open(os.open(draft.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                objects.copy(step.after, file)
                file.flush()
                owner = status_of(step.path) or os.fstat(folder)
                with suppress(PermissionError):
                    os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
                os.fchmod(file.fileno(), bits_of(step.after))
                os.fsync(file.fileno())

    def _clear(self, step: Change) -> None:
        """Removes what no rename will replace."""
        path, was_folder = Path(step.path), os.path.isdir(step.path) and not os.path.islink(step.path)
        if not status_of(step.path) or (step.after and was_folder == is_folder(step.after)):
            return
        with folder_of(path) as folder:
            if was_folder and os.listdir(path):
                self._changed_meanwhile(step)
            elif was_folder:
                os.rmdir(path.name, dir_fd=folder)
            elif self._is_as_checked(step):
                os.unlink(path.name, dir_fd=folder)

    def _fill(self, step: Change) -> None:
        path, draft = Path(step.path), self._draft(step)
        if is_folder(step.after) and not os.path.lexists(path):
            with folder_of(path) as folder:
                os.mkdir(path.name, 0o700, dir_fd=folder)
                with suppress(PermissionError):
                    os.chown(path.name, *os.fstat(folder)[4:6], dir_fd=folder, follow_symlinks=False)
        elif object_of(step.after) and self._is_as_checked(step):
            with folder_of(draft) as source, folder_of(path) as folder:
                os.replace(draft.name, path.name, src_dir_fd=source, dst_dir_fd=folder)


def _signature(path: str) -> object:
    return (status := status_of(path)) and signature(status)


def _folder_version(path: str) -> str | None:
    return on_disk(path) if os.path.isdir(path) else None


def _chmod(path: str, bits: int) -> None:
    if is_folder(now := _folder_version(path)) and bits_of(now) != bits:
        with folder_of(Path(path)) as folder:
            os.chmod(os.path.basename(path), bits, dir_fd=folder)
