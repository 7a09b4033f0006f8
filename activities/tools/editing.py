"""What the tools that change files share: one diff to approve, and one effect, whole and once."""

import asyncio
import os
from abc import abstractmethod
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.declarations import Declared, declared_for
from vamp.activities.workspace.files.diffs import capped, diff
from vamp.activities.workspace.files.disk import explained, stamp
from vamp.activities.workspace.files.documents import PDF
from vamp.activities.workspace.files.notebooks import Notebook
from vamp.activities.workspace.files.text import Text, in_style, printable
from vamp.activities.workspace.files.transaction import Change, Transaction, current
from vamp.protocol.parts import Details
from vamp.settings.secrets.mask import Mask


class FileArguments(Arguments):
    path: str


@dataclass
class File:
    """A file while an edit is worked out. Nothing is written yet."""

    path: Path
    name: str
    before: bytes | None
    content: bytes | None  # None where there is no file
    seen: str | None  # the stamp of the version that the model knows
    whole: bool = False  # all that it held is replaced, so the model must know what that is
    mode: int = 0o666  # if it is new

    @cached_property
    def declared(self) -> Declared:
        return declared_for(self.path)

    def text(self) -> Text | Notebook:
        if self.content is None:
            raise ToolError(f"{self.name} does not exist.")
        if notebook := Notebook.of(self.path, self.content):
            return notebook
        if self.content.startswith(PDF):
            raise ToolError(f"{self.name} is a PDF, which an edit would damage.")
        if not (text := Text.of(self.content, self.declared)):
            raise ToolError(f"{self.name} is binary, or in an encoding that an edit would damage. Use a command.")
        return text

    def write(self, body: str) -> None:
        """Replaces all of it, in the style that it has."""
        if self.content and body.startswith("[cell") and (notebook := Notebook.of(self.path, self.content)):
            self.content, self.whole = notebook.encode(body), True
            return
        text = (self.content and Text.of(self.content, self.declared)) or Text.new(self.declared)
        self.content, self.whole = text.encode(in_style(text.body, 0, len(text.body), body)), True

    def delete(self) -> None:
        if self.content is None:
            raise ToolError(f"{self.name} does not exist.")
        self.content, self.whole = None, True


class EditTool[A: Arguments](Tool[A]):
    effect = "write"
    repeatable = True

    @abstractmethod
    def targets(self, args: A) -> dict[str, bool]:
        """The files as the model names them, each with whether a symlink there is followed."""

    @abstractmethod
    def edit(self, args: A, files: dict[str, File]) -> str:
        """Changes the files' `content`, and returns a report."""

    def risk(self, args: A) -> str | None:
        return None

    def summary(self, args: A) -> str:
        return ", ".join(self.targets(args))

    async def intent(self, args: A, call: Call) -> Intent:
        paths, shown = self._paths(args, call), None
        writes = list(dict.fromkeys(paths.values()))
        private = [path for path in writes if os.path.exists(path) and call.workspace.is_private(path)]
        # An edit's diff and errors quote the file, so they must wait until the gate has allowed it to be read.
        with suppress(ToolError) if private else nullcontext(), explained(self.summary(args)):
            changes, output = await asyncio.to_thread(self._plan, args, call, paths, await call.sandbox.mask())
            shown = _diff_without(private, changes, call) if private else output.details.diff
        return Intent(reads=private, writes=writes, risk=self.risk(args), diff=shown)

    async def run(self, args: A, call: Call) -> Output:
        paths = self._paths(args, call)
        for path in paths.values():
            await call.turns.before_edit(path)
        with explained(self.summary(args)):
            return await asyncio.to_thread(self._apply, args, call, paths, await call.sandbox.mask())

    def _paths(self, args: A, call: Call) -> dict[str, Path]:
        return {name: call.workspace.writable(name, follow=follow) for name, follow in self.targets(args).items()}

    def _apply(self, args: A, call: Call, paths: dict[str, Path], mask: Mask) -> Output:
        transaction = Transaction(call.operation, list(dict.fromkeys(paths.values())))
        if committed := transaction.recover():
            return Output.model_validate(committed)
        changes, output = self._plan(args, call, paths, mask)
        transaction.commit(changes, output.model_dump(mode="json"))
        return output

    def _plan(self, args: A, call: Call, paths: dict[str, Path], mask: Mask) -> tuple[list[Change], Output]:
        files = {path: _opened(call, path) for path in dict.fromkeys(paths.values())}
        report = self.edit(args, {name: files[path] for name, path in paths.items()})
        stale = _stale(call, list(files.values()))
        changed = [file for file in files.values() if file.content != file.before]
        for file in changed:
            if file.before is not None and file.content is not None and not file.path.stat().st_mode & 0o222:
                raise ToolError(f"{file.name} is read-only. If it is meant to change, make it writable first.")
        _keep_secrets(changed, mask)
        for file in stale:
            report += f" {'It' if len(files) == 1 else file.name} has other changes that you have not read."
        details = Details(
            diff=capped(
                "".join(diff(each.name, each.before, each.content, declared=each.declared) for each in changed)
            ),
            seen={printable(str(each.path)): stamp(each.content) for each in files.values() if each not in stale},
        )
        changes = [Change(each.path, each.before, each.content, each.mode) for each in changed]
        return changes, Output(content=report, details=details)


class OneFileTool[A: FileArguments](EditTool[A]):
    def targets(self, args: A) -> dict[str, bool]:
        return {args.path: True}


def _opened(call: Call, path: Path) -> File:
    with explained(name := call.workspace.shown(path)):
        content = current(path)
    return File(path, name, content, content, call.workspace.last_seen(path))


def _stale(call: Call, files: list[File]) -> list[File]:
    """Those that have changed since the model saw them. None of them may be replaced whole."""
    present = [file for file in files if file.before is not None]
    # A file that was never read must at least stay the version whose diff a person is asked about.
    unread = {str(file.path): stamp(file.before) for file in present if file.whole and file.seen is None}
    if unread and call.operation.recall("unread") is None:
        call.operation.note("unread", unread, sync=False)
    judged = call.operation.recall("unread") if unread else {}
    stale = [file for file in present if (file.seen or judged.get(str(file.path))) not in (None, stamp(file.before))]
    if lost := next((file for file in stale if file.whole), None):
        raise ToolError(f"{lost.name} has changed since you last saw it. Read it again first.")
    return stale


def _keep_secrets(files: list[File], mask: Mask) -> None:
    """The files count as one text, since a secret may move from one to another."""
    if not any(b"*" in (file.content or b"") for file in files):
        return
    before = "".join(text.body for file in files if (text := Text.of(file.before or b"", file.declared)))
    after = "".join(text.body for file in files if (text := Text.of(file.content or b"", file.declared)))
    if mask.writes_back(before, after):
        raise ToolError(
            "The stars that you saw stand for a secret, and this would write them in its place. Edit around it."
        )


def _diff_without(private: list[Path], changes: list[Change], call: Call) -> str | None:
    """What a person can be shown all the same. A new file is left out too: it may be a private one that moved."""
    shown = (each for each in changes if each.path not in private and each.before is not None)
    return capped("".join(diff(call.workspace.shown(each.path), each.before, each.after) for each in shown)) or None
