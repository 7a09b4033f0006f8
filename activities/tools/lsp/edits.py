"""Tells the model of the errors that an edit has brought in, where a server is running already."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vamp.activities.tools.lsp.diagnosis import ERROR, Problem, diagnose, listed
from vamp.activities.tools.lsp.pool import Languages, Slot
from vamp.activities.tools.lsp.source import source_or_none

EDIT_SECONDS = 3.0


async def before_edit(languages: Languages, paths: list[Path]) -> None:
    """Notes how the files are now, so that their old errors are not blamed on the edit."""
    for path in paths:
        if slot := languages.warm(path):
            text = await asyncio.to_thread(source_or_none, path)
            slot.before[path] = text or ""


async def introduced_errors(languages: Languages, paths: list[Path]) -> str:
    """It starts no server, and never fails: the edit has been made."""
    lines: list[str] = []
    with suppress(TimeoutError):
        async with asyncio.timeout(EDIT_SECONDS):
            for path in paths:
                if slot := languages.warm(path):
                    try:
                        lines += await _report(languages, slot, path)
                    except Exception as error:
                        logging.getLogger(__name__).warning("No diagnostics after an edit: %r", error)
    return "\n".join(lines)


async def _report(languages: Languages, slot: Slot, path: Path) -> list[str]:
    old, new = slot.before.pop(path, None), await asyncio.to_thread(source_or_none, path)
    async with slot.lock:
        if new is None or not (server := slot.running):
            return []
        slot.used = time.monotonic()
        if old is None and path in server.documents.open:
            old = server.documents.open[path].text
        await server.documents.refresh(languages.workspace, languages.era(), but=[path])
        try:
            before = await diagnose(server, path, old) if old else []
        finally:
            server.documents.put(path, new)
        errors = new_errors(before, old or "", await diagnose(server, path, new), new)
    heading = (
        "Errors in the file, which may be older than this edit:" if old is None else "This edit introduced errors:"
    )
    return [heading, *listed(languages.workspace.shown(path), errors)] if errors else []


def new_errors(before: list[Problem], old: str, after: list[Problem], new: str) -> list[Problem]:
    """An error is old if there was one with its message: on a line with the same text, or failing that on any."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    before, after = ([each for each in problems if each.severity == ERROR] for problems in (before, after))

    def on(lines: list[str]) -> Callable[[Problem], object]:
        return lambda problem: (problem.message, "".join(lines[problem.line - 1 : problem.line]).strip())

    moved = _without(after, on(new_lines), Counter(map(on(old_lines), before)))
    gone = _without(before, on(old_lines), Counter(map(on(new_lines), after)))
    return _without(moved, lambda problem: problem.message, Counter(problem.message for problem in gone))


def _without(problems: list[Problem], key: Callable[[Problem], object], known: Counter[object]) -> list[Problem]:
    left = []
    for problem in problems:
        known[key(problem)] -= 1
        if known[key(problem)] < 0:
            left.append(problem)
    return left
