"""Keeps each project's memories embedded by the model in force."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vamp.activities.tools.memory import local
from vamp.records.memories import Memories
from vamp.settings.programs.embedding_model import MODEL

if TYPE_CHECKING:
    from vamp.activities.tools.memory.ranking import Floats, Vectors

BATCH = 64
RETRY_SECONDS = 60  # how long a model that failed is left alone
_UNRELATED = [
    "The heron stood in the shallows until dusk.",
    "Simmer the lentils for twenty minutes, then add salt.",
    "Her grandmother played the cello in Vienna.",
    "The goalkeeper was sent off in the second half.",
]


class NoEmbeddings(Exception):
    """Its text says why memories cannot be searched by meaning now."""


@dataclass(frozen=True)
class Source:
    """An embedding model."""

    name: str = MODEL
    identity: str = MODEL  # tells one model's vectors from another's
    remote: Callable[[list[str]], Awaitable[Sequence[Sequence[float]]]] | None = None


@dataclass
class Embedder:
    unrelated: Floats | None = None
    failure: str = ""
    retry_at: float = 0

    async def embed(self, source: Source, texts: list[str]) -> Floats:
        if time.monotonic() < self.retry_at:
            raise NoEmbeddings(self.failure)
        try:
            vectors = await (source.remote or local.embed_locally)(texts)
            ranking = await asyncio.to_thread(import_module, "vamp.activities.tools.memory.ranking")
            units: Floats = ranking.unit(vectors)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            self.failure = f"the embedding model {source.name} failed: {cause}"
            self.retry_at = time.monotonic() + RETRY_SECONDS
            raise NoEmbeddings(self.failure) from error
        return units


@dataclass
class _Loaded:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    stamp: object = None
    vectors: Vectors | None = None


class Index:
    def __init__(self) -> None:
        self._embedders: dict[str, Embedder] = {}
        self._loaded: dict[tuple[Path, str], _Loaded] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    def embedder(self, source: Source) -> Embedder:
        return self._embedders.setdefault(source.identity, Embedder())

    async def vectors(self, source: Source, memories: Memories) -> Vectors:
        """Embeds what this model has not seen yet: a new memory, or all of them after a change of model."""
        embedder = self.embedder(source)
        loaded = self._loaded.setdefault((memories.file, source.identity), _Loaded())
        async with loaded.lock:
            if embedder.unrelated is None:
                embedder.unrelated = await embedder.embed(source, _UNRELATED)
            unrelated = embedder.unrelated
            model = f"{source.identity} {unrelated.shape[1]}"
            stamp = model, await asyncio.to_thread(memories.stamp)
            if loaded.vectors is None or loaded.stamp != stamp:
                from vamp.activities.tools.memory.ranking import Vectors

                missing = await asyncio.to_thread(memories.unembedded, model)
                for start in range(0, len(missing), BATCH):
                    batch = missing[start : start + BATCH]
                    rows = await self.embed(source, [memory.content for memory in batch])
                    stored = {memory.number: row.tobytes() for memory, row in zip(batch, rows, strict=True)}
                    await asyncio.to_thread(memories.put_vectors, model, stored)
                loaded.vectors = await asyncio.to_thread(lambda: Vectors(memories.vectors(model), unrelated))
                loaded.stamp = stamp
            return loaded.vectors

    async def embed(self, source: Source, texts: list[str]) -> Floats:
        embedder = self.embedder(source)
        rows = await embedder.embed(source, texts)
        if embedder.unrelated is None or rows.shape[1] != embedder.unrelated.shape[1]:
            embedder.unrelated = None  # a local server may put another model behind the same name
            raise NoEmbeddings("the embedding model has changed")
        return rows

    def in_background[T](self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """The work goes on when its caller stops waiting, so the next search finds it done."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody need look at a failure
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
