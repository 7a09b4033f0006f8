"""The small embedding model that runs in the worker. It is downloaded once, and loaded on first use."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache
from threading import Thread
from typing import Any

from vamp.settings.programs.embedding_model import MODEL, WEIGHTS, ensure_downloaded, model_folder


async def embed_locally(texts: list[str]) -> list[Sequence[float]]:
    try:
        model = await asyncio.wrap_future(_loading())
    except Exception:
        _loading.cache_clear()
        raise
    return await asyncio.to_thread(lambda: list(model.embed(texts)))


@cache
def _loading() -> Future[Any]:
    """In a daemon thread, so that a slow download keeps no worker from leaving."""
    loaded: Future[Any] = Future()
    loaded.set_running_or_notify_cancel()  # from here on, a waiter that is cancelled cannot cancel it

    def load() -> None:
        try:
            loaded.set_result(_load())
        except Exception as error:
            loaded.set_exception(error)

    Thread(target=load, daemon=True).start()
    return loaded


def _load() -> Any:
    ensure_downloaded()
    _register()
    from fastembed import TextEmbedding

    folder = str(model_folder())
    return TextEmbedding(MODEL, folder, threads=1, cuda=False, specific_model_path=folder)


@cache
def _register() -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MODEL), dim=384, model_file=WEIGHTS
    )
