"""What go_to_definition, find_references and hover share."""

import asyncio
import os
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from vamp.activities.base.results import Output
from vamp.activities.tools.lsp.pool import Languages
from vamp.activities.tools.lsp.queries import Answer, Method, Target, Uses, ask, ask_everywhere, places
from vamp.activities.tools.lsp.source import Place, Unavailable, source_or_none
from vamp.activities.tools.lsp.symbols import files_with, occurrences
from vamp.activities.workspace.files.paths import Workspace

MOST_PLACES = 150
MOST_WIDTH = 160
MOST_NAMED = 8


async def ask_server(languages: Languages, method: Method, target: Target) -> Answer:
    return await languages.call(target.path, lambda server: ask(languages.workspace, server, method, target))


async def locate(languages: Languages, method: Literal["definition", "references"], target: Target) -> Output:
    workspace, why = languages.workspace, "the language server found none"
    search = partial(files_with, workspace, workspace.root_of(target.path), target.name, target.path)
    mentions = await search() if method == "references" else []
    try:
        found, notes = await (_references(languages, target, mentions) if mentions else _definitions(languages, target))
    except Unavailable as error:
        found, notes, why = [], [], str(error)
    if not found:
        indexed = await asyncio.to_thread(occurrences, mentions or await search(), target.name)
        found = indexed.definitions if method == "definition" else indexed.references
        notes.append(f"From the symbol index, which matches by name only, because {why}.")
        if indexed.unread:
            notes.append(f"There was no time for {indexed.unread:,} more files with this name.")
    found = list(dict.fromkeys(found))
    if truncated := len(found) > MOST_PLACES:
        notes.append(f"These are the first {MOST_PLACES} of {len(found):,} lines.")
    lines = await asyncio.to_thread(_quoted, workspace, found[:MOST_PLACES]) or [
        f"No {method} of `{target.name}` found."
    ]
    return Output(content=with_notes(lines, notes), truncated=truncated)


async def _definitions(languages: Languages, target: Target) -> tuple[list[Place], list[str]]:
    answer = await ask_server(languages, "definition", target)
    return places(answer.value), answer.caveats


async def _references(languages: Languages, target: Target, mentions: list[Path]) -> tuple[list[Place], list[str]]:
    uses = await languages.call(
        target.path, lambda server: ask_everywhere(server, "references", target, mentions, places)
    )
    found = [Place(path, line) for path, lines in uses.found.items() for line in lines]
    found.sort(key=lambda place: (place.path != target.path, place))
    return found, uses.caveats + (unconfirmed(languages.workspace, mentions, uses) if found else [])


def unconfirmed(workspace: Workspace, mentions: list[Path], uses: Uses[Any]) -> list[str]:
    """A server that has misread the project gives some of the uses as if they were all."""
    others = [path for path in mentions if path not in uses.found and path not in uses.unseen]
    return [
        f"The name is also in {some_of(workspace, paths)}, {remark}."
        for paths, remark in (
            (others, "where the server saw no use of this symbol"),
            (uses.unseen, "which were too many to show the server"),
        )
        if paths
    ]


def some_of(workspace: Workspace, paths: list[Path]) -> str:
    more = f" and {len(paths) - MOST_NAMED:,} more" * (len(paths) > MOST_NAMED)
    return ", ".join(map(workspace.shown, paths[:MOST_NAMED])) + more


def with_notes(lines: list[str], notes: list[str]) -> str:
    return "\n".join([*lines, *(f"[{note}]" for note in notes)])


def _quoted(workspace: Workspace, found: list[Place]) -> list[str]:
    """A server can name any file, so a line's text is shown only where a search could show it."""

    @cache
    def named(path: Path) -> tuple[str, list[str]]:
        real = Path(os.path.realpath(path))
        allowed = path.is_absolute() and workspace.is_inside(real)
        allowed = allowed and not workspace.is_private(real)
        return workspace.shown(path), ((allowed and source_or_none(real)) or "").split("\n")

    lines = []
    for path, line in found:
        name, source = named(path)
        text = "".join(source[line - 1 : line]).strip()[:MOST_WIDTH]
        lines.append(f"{name}:{line}: {text}" if text else f"{name}:{line}")
    return lines
