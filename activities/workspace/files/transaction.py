"""Changes several files, all or none, wherever a kill falls.

Each new content is first written beside its file, and a copy of each old one. The last file's rename decides: a retry
that finds it undone puts the others back. A draft exists from before the note until its rename, so the two together
tell a retry what happened.
"""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vamp.activities.base.journal import Operation
from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.disk import ABSENT, content_of, exists, folder_of, stamp, write_draft
from vamp.protocol.base import stable_id

NOTE = "edit"


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes | None
    after: bytes | None  # None deletes
    mode: int = 0o666  # if the file is new


def current(path: Path) -> bytes | None:
    return os.fsencode(os.readlink(path)) if path.is_symlink() else content_of(path)


@dataclass(frozen=True)
class Transaction:
    operation: Operation
    paths: list[Path]  # all that it may change

    def recover(self) -> Any:
        """The result that an earlier try committed. If there is none, the files are as before that try."""
        noted = self.operation.recall(NOTE)
        # 0.1.0 noted one file, and only its old stamp.
        files = noted and noted.get("files", [[self.paths[0], noted.get("before"), None]])
        if files and self._is_done(Path(files[-1][0]), files[-1][1]):
            self._tidy()
            return noted["output"]
        self._roll_back(files or [])
        return None

    def commit(self, changes: list[Change], result: Any) -> None:
        changes = sorted(changes, key=lambda each: each.after is not None)  # a deletion has no draft to tell by
        files = [[str(each.path), stamp(each.before), stamp(each.after)] for each in changes]
        try:
            for each in changes:
                self._prepare(each, keep_old=each is not changes[-1])
            self.operation.note(NOTE, {"files": files, "output": result})
            for each in changes:
                if current(each.path) != each.before:
                    raise ToolError(f"{each.path.name} changed during the edit, which was not made. Read it again.")
                with folder_of(each.path) as folder:
                    draft, old = self._spares(each.path)
                    source, target = (each.path.name, old) if each.after is None else (draft, each.path.name)
                    os.replace(source, target, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError, ToolError:
            self._roll_back(files)
            raise
        self._tidy()

    def _spares(self, path: Path) -> tuple[str, str]:
        """The names of its draft and of its old content."""
        name = f".vamp-{stable_id(self.operation.id)}"
        index = self.paths.index(path)
        return f"{name}-{index}" if index else name, f"{name}-{index}.old"

    def _prepare(self, change: Change, *, keep_old: bool) -> None:
        if change.after is not None:
            draft, old = self._spares(change.path)
            with folder_of(change.path, create=True) as folder:
                write_draft(folder, draft, change.path.name, change.after, stat.S_IMODE(change.mode))
                if keep_old and change.before is not None:
                    write_draft(folder, old, change.path.name, change.before)

    def _is_done(self, path: Path, before: str) -> bool:
        return not os.path.lexists(path.with_name(self._spares(path)[0])) and stamp(current(path)) != before

    def _roll_back(self, files: list[list[str]]) -> None:
        kept = []
        for name, before, after in files[:-1]:
            draft, old = self._spares(path := Path(name))
            with suppress(FileNotFoundError, NotADirectoryError), folder_of(path) as folder:
                if exists(draft, folder) or not (before == ABSENT or exists(old, folder)):
                    continue
                if (now := stamp(current(path))) != after:
                    kept += [path.name] * (now != before and self.operation.recall(NOTE) is not None)
                elif before == ABSENT:
                    os.unlink(path.name, dir_fd=folder)
                else:
                    os.replace(old, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        if self.operation.recall(NOTE):
            self.operation.note(NOTE, None)
        self._tidy()
        if kept:
            raise ToolError(
                f"The edit was interrupted, and taken back, except in {', '.join(kept)}, which was saved since. "
                "Read the files again."
            )

    def _tidy(self) -> None:
        for path in self.paths:
            for name in self._spares(path):
                with suppress(OSError), folder_of(path) as folder:
                    os.unlink(name, dir_fd=folder)
