"""The small embedding model that runs in the worker. It is downloaded once, and loaded on first use."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any

from vamp.store.home import cache_dir

MODEL = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = "onnx/model_quantized.onnx"
_FILES = [_WEIGHTS, "config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"]


def is_downloaded() -> bool:
    return all((_folder() / name).exists() for name in _FILES)


async def embed_locally(texts: list[str]) -> list[Sequence[float]]:
    try:
        model = await asyncio.wrap_future(_loading())
    except Exception:
        _loading.cache_clear()
        raise
    return await asyncio.to_thread(lambda: list(model.embed(texts)))


def download() -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    for name in _FILES:
        hf_hub_download(MODEL, name, local_dir=_folder(), token=False)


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
    if not is_downloaded():
        download()
    _register()
    from fastembed import TextEmbedding

    return TextEmbedding(MODEL, str(_folder()), threads=1, cuda=False, specific_model_path=str(_folder()))


@cache
def _register() -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MODEL), dim=384, model_file=_WEIGHTS
    )


def _folder() -> Path:
    return cache_dir() / "models" / MODEL
