"""Looks for the errors that edits have brought in. It runs beside the session, and gives way to the next edit."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vamp.activities.tools.lsp.dependents import dependents
from vamp.activities.tools.lsp.diagnosis import diagnose
from vamp.activities.tools.lsp.pool import CALL_SECONDS, Languages, Slot
from vamp.activities.tools.lsp.problems import ERROR
from vamp.activities.tools.lsp.review import Diagnosed, Review
from vamp.activities.tools.lsp.source import Crashed, source_or_none
from vamp.activities.tools.lsp.watch import Stamp, stamp_of

if TYPE_CHECKING:
    from vamp.activities.tools.lsp.server import Server

QUIET_SECONDS = 0.3  # a reply's edits come in a row, and what is wrong between them is no news
MOST_EDITED = 40  # with the next, no more than a server keeps open
MOST_DEPENDENTS = 20


class _Overtaken(Exception):
    """By another edit."""


async def keep_checking(languages: Languages, slot: Slot, review: Review) -> None:
    while review.changed.is_set():
        review.changed.clear()
        if not review.hurry:
            with suppress(TimeoutError):
                await asyncio.wait_for(review.changed.wait(), QUIET_SECONDS)
        try:
            await _check(languages, slot, review)
        except _Overtaken:
            pass
        except Exception as error:
            logging.getLogger(__name__).warning("No diagnostics after an edit: %r", error)
            languages.workspace.notice(f"{slot.launch.name} could not check an edit: {str(error) or 'no answer'}.")
            review.edited.clear()
            review.found.clear()


async def _check(languages: Languages, slot: Slot, review: Review) -> None:
    old_texts = dict(list(review.edited.items())[-MOST_EDITED:])
    stamps = {path: stamp_of(path) for path in old_texts}
    async with _turn_at(slot, review) as server:
        await server.documents.refresh(languages.workspace, languages.era())
    first = list(dict.fromkeys([*old_texts, *review.found]))
    await _compare(slot, review, first, old_texts, stamps)
    others = [path for path in await dependents(languages.workspace, slot.launch.root, old_texts) if path not in first]
    await _compare(slot, review, others[:MOST_DEPENDENTS], old_texts, stamps)
    if not review.changed.is_set():
        review.unchecked = len(review.edited) - len(old_texts) + len(others[MOST_DEPENDENTS:])
        review.edited.clear()


async def _compare(
    slot: Slot,
    review: Review,
    paths: Iterable[Path],
    old_texts: Mapping[Path, str | None],
    stamps: dict[Path, Stamp | None],
) -> None:
    """Only a file that has errors now is looked at as it was before."""
    doubtful: dict[Path, tuple[Diagnosed, dict[Path, Stamp | None]]] = {}
    for path in paths:
        basis, text = {path: stamp_of(path)} | stamps, await asyncio.to_thread(source_or_none, path)
        if text is None:
            review.tell(path, Diagnosed("", []))
            continue
        async with _turn_at(slot, review) as server:
            now = Diagnosed(text, await diagnose(server, path, text))
        if path in review.known or not old_texts.get(path, text) or all(p.severity != ERROR for p in now.problems):
            review.compare(path, now, basis)
        else:
            doubtful[path] = now, basis
    if not doubtful:
        return
    # A server finds a deleted module missing even while its text is open.
    deleted = [path.stem for path in old_texts if stamps[path] is None]
    async with _turn_at(slot, review) as server, _as_before(server, old_texts):
        for path, (now, basis) in doubtful.items():
            text = old_texts.get(path) or now.text
            problems = await diagnose(server, path, text)
            review.known[path] = Diagnosed(text, [p for p in problems if not any(n in p.message for n in deleted)])
            review.compare(path, now, basis)
            if review.changed.is_set():
                raise _Overtaken


@asynccontextmanager
async def _turn_at(slot: Slot, review: Review) -> AsyncGenerator[Server]:
    """Between two of these, the model's own questions get theirs."""
    async with slot.lock, asyncio.timeout(CALL_SECONDS):
        if review.changed.is_set():
            raise _Overtaken
        if not (server := slot.running):
            raise Crashed("it has stopped")
        slot.used = time.monotonic()
        yield server


@asynccontextmanager
async def _as_before(server: Server, old_texts: Mapping[Path, str | None]) -> AsyncGenerator[None]:
    texts = {path: text for path, text in old_texts.items() if text}
    for path, text in texts.items():
        server.documents.pretend(path, text)
    try:
        yield
    finally:
        await server.documents.load(list(texts))
