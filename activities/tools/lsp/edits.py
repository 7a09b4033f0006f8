"""Tells the model of the errors that its edits bring in, where a server is running already. No edit waits for one."""

import asyncio
from pathlib import Path

from vamp.activities.tools.lsp.checking import keep_checking
from vamp.activities.tools.lsp.pool import Languages, Pool, Slot
from vamp.activities.tools.lsp.problems import Problem, listed
from vamp.activities.tools.lsp.review import Review
from vamp.activities.tools.lsp.source import source_or_none

LAST_SECONDS = 10  # for which the end of a turn waits


async def before_edit(languages: Languages, paths: list[Path]) -> None:
    """Notes how the files are now, so that their old errors are not blamed on the edit."""
    for path in paths:
        if slot := languages.warm(path):
            review = slot.reviews.setdefault(languages.session, Review())
            review.before[path] = await asyncio.to_thread(source_or_none, path)


def after_edit(languages: Languages, paths: list[Path]) -> None:
    for slot, review in languages.reviews.items():
        for path in paths:
            if path in review.before:
                review.edited[path] = review.edited.pop(path, review.before.pop(path))
                _check_again(languages, slot, review)


def new_problems(languages: Languages) -> str:
    """Those that are ready, each once."""
    files, unchecked = dict[str, list[Problem]](), 0
    for slot, review in languages.reviews.items():
        if ready := review.take():
            files |= {languages.workspace.shown(path): errors for path, errors in ready.items()}
            unchecked += review.unchecked
        if review.found and not review.checking:  # a command has changed their files
            _check_again(languages, slot, review)
    note = [f"[{unchecked:,} more files may be affected, and were not checked.]"] * bool(unchecked)
    return "\n".join(["Your earlier edits introduced errors:", *listed(files), *note]) if files else ""


def has_unseen(pool: Pool, session: str) -> bool:
    return any(review.checking or review.found for review in pool.reviews(session).values())


async def last_problems(languages: Languages) -> str:
    """Waits for the checks. If this gives nothing, nothing is left unseen."""
    reviews = languages.reviews
    for slot, review in reviews.items():
        review.hurry = True
        if not (review.checking or all(finding.holds for finding in review.found.values())):
            _check_again(languages, slot, review)
    if checks := [review.check for review in reviews.values() if review.check]:
        await asyncio.wait(checks, timeout=LAST_SECONDS)
    for review in reviews.values():
        review.hurry = False
    if problems := new_problems(languages):
        return problems
    if late := [slot.launch.name for slot, review in reviews.items() if review.checking]:
        languages.workspace.notice(f"{' and '.join(late)} did not finish checking the edits in {LAST_SECONDS} s.")
    forget_edits(languages.pool, languages.session)
    return ""


def forget_edits(pool: Pool, session: str) -> None:
    for slot in pool.reviews(session):
        if check := slot.reviews.pop(session).check:
            check.cancel()


def _check_again(languages: Languages, slot: Slot, review: Review) -> None:
    review.changed.set()
    if not review.checking:
        review.check = asyncio.create_task(keep_checking(languages, slot, review))
