"""Embeddings from a model that LiteLLM can reach."""

import asyncio

from vamp.activities.models import ollama
from vamp.activities.models.access import Access
from vamp.activities.models.choice import named_model
from vamp.activities.models.failures import classify, failure
from vamp.activities.models.inputs import Env
from vamp.activities.models.library import introduce, litellm
from vamp.activities.models.network import Line
from vamp.protocol.config import Config
from vamp.protocol.errors import UsageError
from vamp.protocol.failures import ModelError

BATCH = 64
BATCH_SECONDS = 30


async def embed(access: Access, config: Config, env: Env, name: str, texts: list[str]) -> list[list[float]]:
    try:
        model = named_model(config.models, name)
        arguments = await access.arguments(model, env)
    except UsageError as error:
        raise failure("rejected", str(error)) from None
    vectors: list[list[float]] = []
    if model.provider in ollama.PROVIDERS:
        introduce(model.name)
    line = Line(env)
    try:
        async with access.line(line, model):
            for start in range(0, len(texts), BATCH):
                call = litellm().aembedding(input=texts[start : start + BATCH], **arguments)
                response = await asyncio.wait_for(call, BATCH_SECONDS)
                vectors += [each["embedding"] for each in sorted(response.data, key=lambda each: each["index"])]
    except Exception as error:
        raise ModelError(classify(error, model.name, arguments, proxy=line.proxy)) from None
    if len(vectors) != len(texts):
        raise failure("unusable", f"{model.name} gave {len(vectors)} embeddings for {len(texts)} texts.")
    return vectors
