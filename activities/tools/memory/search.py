"""Hybrid search, which falls back on keywords when the embedding model is slow or out of reach."""

import asyncio
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vamp.activities.base.results import Output
from vamp.activities.tools.memory.index import Index, NoEmbeddings, Source
from vamp.protocol.parts import Details
from vamp.records.memories import Memories, Memory
from vamp.settings.home import Home
from vamp.settings.programs.embedding_model import is_downloaded

MOST_RESULTS = 10
MOST_KEYWORD_MATCHES = 200
LONGEST_QUERY = 2_000  # characters; more than this only blurs a query's meaning
SEARCH_SECONDS = 10.0
SEARCH_CLOSENESS = 0.12
SHOWN = "memories"  # the note in a tool's result that lists the memories that the model has seen


@dataclass(frozen=True)
class Found:
    memories: list[Memory]
    keywords_only: str = ""  # why
    final: bool = True  # False: the embedding model is still at work


@dataclass(frozen=True)
class Library:
    """One project's memories, and the means to search them."""

    home: Home
    project: Path
    index: Index
    source: Source

    @cached_property
    def memories(self) -> Memories:
        return Memories(self.home, self.project)


class Search:
    """Starts at once, and goes on after `within` has given up on it."""

    def __init__(self, library: Library, query: str, closeness: float, most: int) -> None:
        self.memories = library.memories
        self._query, self._closeness, self._most = query[:LONGEST_QUERY], closeness, most
        index = library.index
        self._matches = index.in_background(
            asyncio.to_thread(self.memories.matching, self._query, MOST_KEYWORD_MATCHES)
        )
        self._ranked = index.in_background(self._rank(index, library.source))

    @property
    def finished(self) -> bool:
        return self._ranked.done()

    async def within(self, seconds: float) -> Found:
        await asyncio.wait([self._ranked], timeout=seconds)
        why = "the embedding model is not ready yet"
        if final := self.finished:
            try:
                return Found(self._ranked.result())
            except NoEmbeddings as error:
                why = str(error)
        best = list(await asyncio.shield(self._matches))[: self._most]
        return Found(await asyncio.to_thread(self.memories.get, best), why, final)

    async def _rank(self, index: Index, source: Source) -> list[Memory]:
        if not self._query.strip() or not await asyncio.to_thread(self.memories.stamp):
            return []
        vectors = await index.vectors(source, self.memories)
        [query] = await index.embed(source, [self._query])
        matches = await self._matches
        return await asyncio.to_thread(
            lambda: self.memories.get(vectors.rank(query, matches, self._closeness, self._most))
        )


def patience(library: Library, seconds: float) -> float:
    """No turn waits on a download."""
    return seconds if library.source.remote or is_downloaded() else 0


async def search(library: Library, query: str, seconds: float) -> Found:
    return await Search(library, query, SEARCH_CLOSENESS, MOST_RESULTS).within(seconds)


def shown(memories: list[Memory], content: str) -> Output:
    """A tool's result, marked so that recall doesn't bring the same memories up again."""
    return Output(content=content, details=Details(notes={SHOWN: [memory.id for memory in memories]}))
