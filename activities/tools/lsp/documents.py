"""The files that a server has open, kept the same as those on disk."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from vamp.activities.tools.lsp.source import source_or_none
from vamp.activities.tools.lsp.watch import DELETED, Stamp, Watch, stamp_of
from vamp.activities.workspace.files.paths import Workspace
from vamp.settings.programs.languages import Language

MOST_OPEN = 64
MOST_OPENED_ON_CHANGE = 8


@dataclass
class Document:
    text: str
    version: int
    generation: int  # of the workspace, when the server got this text
    edited: bool = False  # since it was opened
    stamp: Stamp | None = None  # of the file, when it was last compared with the text
    published: list[dict[str, Any]] | None = None  # the diagnostics that the server has sent for this text


def path_of(uri: str) -> Path:
    """What is no file, such as a class in a jar, keeps its URI as a relative path."""
    return Path(unquote(urlsplit(uri).path, errors="surrogateescape") if uri.startswith("file:") else uri)


def identified(path: Path, **fields: Any) -> dict[str, Any]:
    return {"textDocument": {"uri": path.as_uri(), **fields}}


class Documents:
    def __init__(self, root: Path, language: Language, notify: Callable[[str, Any], None]) -> None:
        self.open: dict[Path, Document] = {}  # the least recently used is first
        self.generation = 0  # counts the changes that the server has heard of
        self._language, self._notify = language, notify
        self._watch = Watch(root, language)
        self._versions = count(1)

    def put(self, path: Path, text: str) -> Document:
        document = self.open.pop(path, None)
        if document is None:
            document = Document(text, next(self._versions), self.generation)
            fields = {"languageId": self._language.files[path.suffix.lower()], "version": document.version}
            self._notify("textDocument/didOpen", identified(path, text=text, **fields))
        elif document.text != text:
            self.generation += 1
            document = Document(text, next(self._versions), self.generation, edited=True)
            change = {"contentChanges": [{"text": text}]}
            self._notify("textDocument/didChange", identified(path, version=document.version) | change)
            self._notify("textDocument/didSave", identified(path))
        self.open[path] = document
        if len(self.open) > MOST_OPEN:
            self.close(next(iter(self.open)))
        return document

    def pretend(self, path: Path, text: str) -> None:
        """Gives the server a text that is not the file's, until it is next loaded."""
        self.generation += path not in self.open
        self.put(path, text).stamp = None

    def close(self, path: Path) -> None:
        if self.open.pop(path, None):
            self._notify("textDocument/didClose", identified(path))

    async def refresh(self, workspace: Workspace, era: object) -> None:
        """Tells the server of all that has changed on disk."""
        changes = await self._watch.changes(workspace, era)
        unopened = [path for path in changes if path not in self.open]
        if changes:
            self.generation += bool(unopened)
            events = [{"uri": path.as_uri(), "type": kind} for path, kind in changes.items()]
            self._notify("workspace/didChangeWatchedFiles", {"changes": events})
        stale = [path for path, doc in self.open.items() if not doc.stamp or doc.stamp != stamp_of(path)]
        # Servers take their time over such events, or ignore them. A file that is opened counts at once.
        fresh = [path for path in unopened if changes[path] != DELETED and path.suffix in self._language.files]
        fresh = fresh if len(fresh) <= MOST_OPENED_ON_CHANGE else []
        await self.load([*stale, *fresh])
        for path in self.open.keys() & fresh:
            self._notify("textDocument/didSave", identified(path))

    async def load(self, paths: list[Path]) -> None:
        if not paths:
            return
        files = await asyncio.to_thread(lambda: [(each, stamp_of(each), source_or_none(each)) for each in paths])
        for path, stamp, text in files:
            if text is not None:
                self.put(path, text).stamp = stamp
            elif path in self.open:
                self.generation += 1
                self.close(path)
