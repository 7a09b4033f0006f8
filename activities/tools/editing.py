"""What the Change tools share: an edit is atomic, and happens once wherever a kill falls."""

import asyncio
import os
from abc import abstractmethod
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.diffs import diff
from vamp.activities.workspace.files.disk import content_of, explained, folder_of, stamp, write_draft
from vamp.activities.workspace.files.text import printable
from vamp.protocol.base import stable_id
from vamp.protocol.parts import Details


class FileArguments(Arguments):
    path: str


@dataclass(frozen=True)
class Edit:
    content: bytes | None  # None deletes
    report: str
    whole: bool = True  # it replaces all that the file holds


class EditTool[A: FileArguments](Tool[A]):
    effect = "write"
    repeatable = True
    follows_links = True
    risk: str | None = None

    @abstractmethod
    def edit(self, args: A, name: str, before: bytes | None) -> Edit:
        """Does no I/O."""

    def summary(self, args: A) -> str:
        return args.path

    async def intent(self, args: A, call: Call) -> Intent:
        path = call.workspace.writable(args.path, follow=self.follows_links)
        # An edit's diff and errors quote the file, so they must wait until the gate has allowed it to be read.
        reads = [path] if os.path.exists(path) and call.workspace.is_private(path) else []
        with suppress(ToolError) if reads else nullcontext(), explained(args.path):
            _, _, output = await asyncio.to_thread(self._plan, args, call, path)
            return Intent(reads=reads, writes=[path], risk=self.risk, diff=None if reads else output.details.diff)
        return Intent(reads=reads, writes=[path], risk=self.risk)

    async def run(self, args: A, call: Call) -> Output:
        path = call.workspace.writable(args.path, follow=self.follows_links)
        await call.turns.before_edit(path)
        with explained(args.path):
            return await asyncio.to_thread(self._apply, args, call, path)

    def _plan(self, args: A, call: Call, path: Path) -> tuple[bytes | None, bytes | None, Output]:
        name, before = call.workspace.shown(path), _current(path)
        edit = self.edit(args, name, before)
        known = call.workspace.last_seen(path)
        unread = edit.whole and known is None and before is not None
        # A file that was never read must at least stay the version whose diff a person is asked about.
        if unread and (known := call.operation.recall("judged")) is None:
            call.operation.note("judged", stamp(before), sync=False)
        stale = before is not None and known not in (None, stamp(before))
        if stale and edit.whole:
            raise ToolError(f"{name} has changed since you last saw it. Read it again first.")
        if before is not None and edit.content is not None and not path.stat().st_mode & 0o222:
            raise ToolError(f"{name} is read-only. If it is meant to change, make it writable first.")
        report = edit.report + " It has other changes that you have not read." * stale
        seen = {} if stale else {printable(str(path)): stamp(edit.content)}
        return (
            before,
            edit.content,
            Output(content=report, details=Details(diff=diff(name, before, edit.content), seen=seen)),
        )

    def _apply(self, args: A, call: Call, path: Path) -> Output:
        # The draft exists from before the note until the rename, so the two together tell a retry what happened.
        draft = path.with_name(f".vamp-{stable_id(call.operation.id)}")
        if noted := call.operation.recall("edit"):
            if not draft.exists() and stamp(_current(path)) != noted["before"]:
                return Output.model_validate(noted["output"])
            call.operation.note("edit", None)
        with suppress(FileNotFoundError), folder_of(draft) as folder:
            os.unlink(draft.name, dir_fd=folder)
        before, after, output = self._plan(args, call, path)
        with folder_of(path, create=True) as folder:
            try:
                if after is not None:
                    write_draft(folder, draft.name, path.name, after)
                call.operation.note("edit", {"before": stamp(before), "output": output.model_dump(mode="json")})
                if _current(path) != before:
                    raise ToolError(f"{args.path} changed during the edit, which was not made. Read it again first.")
                if after is None:
                    os.unlink(path.name, dir_fd=folder)
                else:
                    os.replace(draft.name, path.name, src_dir_fd=folder, dst_dir_fd=folder)
            except OSError, ToolError:
                with suppress(OSError):
                    call.operation.note("edit", None)
                with suppress(FileNotFoundError):
                    os.unlink(draft.name, dir_fd=folder)
                raise
        return output


def _current(path: Path) -> bytes | None:
    return os.fsencode(os.readlink(path)) if path.is_symlink() else content_of(path)
