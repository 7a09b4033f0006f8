"""What go_to_definition, find_references and hover share."""

import asyncio
import os
from functools import cache, partial
from pathlib import Path
from typing import Literal

from vamp.activities.steps.session import Session
from vamp.activities.tools.lsp.pool import Pool, root_of
from vamp.activities.tools.lsp.queries import Answer, Method, Target, ask, places
from vamp.activities.tools.lsp.source import Place, Unavailable, bare_name, columns_of, read_source, source_or_none
from vamp.activities.tools.lsp.symbols import files_with, occurrences
from vamp.activities.tools.tool import Arguments, Call, Intent, Output, Tool
from vamp.activities.workspace.files.paths import is_inside, is_private, readable, shown

MOST_PLACES = 150
MOST_WIDTH = 160
MOST_NAMED = 8


class SymbolArgs(Arguments):
    path: str
    line: int
    symbol: str


class SymbolTool(Tool[SymbolArgs]):
    arguments = SymbolArgs
    effect = "read"

    def summary(self, args: SymbolArgs) -> str:
        return f"{args.symbol} at {args.path}:{args.line}"

    async def intent(self, args: SymbolArgs, call: Call) -> Intent:
        return Intent(reads=[readable(call.session, args.path)])


async def target_of(session: Session, args: SymbolArgs) -> Target:
    path = readable(session, args.path)
    text = await asyncio.to_thread(read_source, path)
    return Target(path, text, bare_name(args.symbol), args.line, columns_of(args.symbol, text, args.line))


async def ask_server(session: Session, method: Method, target: Target) -> Answer:
    return await session.warm[Pool].call(session, target.path, lambda server: ask(session, server, method, target))


async def locate(session: Session, method: Literal["definition", "references"], args: SymbolArgs) -> Output:
    target = await target_of(session, args)
    search = partial(files_with, session, root_of(session, target.path), target.name, target.path)
    if method == "references":
        (found, notes, why), mentions = await asyncio.gather(_from_server(session, method, target), search())
    else:
        (found, notes, why), mentions = await _from_server(session, method, target), []
    if not found:
        indexed = await asyncio.to_thread(occurrences, mentions or await search(), target.name)
        found = indexed.definitions if method == "definition" else indexed.references
        notes.append(f"From the symbol index, which matches by name only, because {why}.")
        if indexed.unread:
            notes.append(f"There was no time for {indexed.unread:,} more files with this name.")
    elif method == "references":
        found.sort(key=lambda place: (place.path != target.path, place))
        notes += _unconfirmed(session, mentions, found)
    found = list(dict.fromkeys(found))
    if truncated := len(found) > MOST_PLACES:
        notes.append(f"These are the first {MOST_PLACES} of {len(found):,} lines.")
    lines = await asyncio.to_thread(_quoted, session, found[:MOST_PLACES]) or [f"No {method} of `{target.name}` found."]
    return Output(content=with_notes(lines, notes), truncated=truncated)


async def _from_server(session: Session, method: Method, target: Target) -> tuple[list[Place], list[str], str]:
    """The places, the caveats, and what to say if there are no places."""
    try:
        answer = await ask_server(session, method, target)
    except Unavailable as error:
        return [], [], str(error)
    return places(answer.value), answer.caveats, "the language server found none"


def _unconfirmed(session: Session, mentions: list[Path], found: list[Place]) -> list[str]:
    """A server that has misread the project gives some of the uses as if they were all."""
    answered = {place.path for place in found}
    others = [path for path in mentions if path not in answered]
    if not others:
        return []
    names = [shown(session, path) for path in others[:MOST_NAMED]]
    more = f" and {len(others) - MOST_NAMED:,} more" * (len(others) > MOST_NAMED)
    return [f"The name is also in {', '.join(names)}{more}, where the server saw no use of this symbol."]


def with_notes(lines: list[str], notes: list[str]) -> str:
    return "\n".join([*lines, *(f"[{note}]" for note in notes)])


def _quoted(session: Session, found: list[Place]) -> list[str]:
    """A server can name any file, so a line's text is shown only where a search could show it."""

    @cache
    def named(path: Path) -> tuple[str, list[str]]:
        real = Path(os.path.realpath(path))
        allowed = path.is_absolute() and is_inside(session, real)
        allowed = allowed and not is_private(session, real)
        return shown(session, path), ((allowed and source_or_none(real)) or "").split("\n")

    lines = []
    for path, line in found:
        name, source = named(path)
        text = "".join(source[line - 1 : line]).strip()[:MOST_WIDTH]
        lines.append(f"{name}:{line}: {text}" if text else f"{name}:{line}")
    return lines
