"""Embeddings from a model that LiteLLM can reach."""

import asyncio
from typing import Any
from uuid import uuid7

from vamp.activities.models import ollama
from vamp.activities.models.access import Access
from vamp.activities.models.assembly import Tokens
from vamp.activities.models.choice import ChosenModel, named_model
from vamp.activities.models.conversation import tokens_in
from vamp.activities.models.failures import classify, failure
from vamp.activities.models.inputs import Bill, Env
from vamp.activities.models.library import introduce, litellm
from vamp.activities.models.network import Line
from vamp.activities.models.usage import cost_of
from vamp.protocol.config import Config
from vamp.protocol.errors import UsageError
from vamp.protocol.events import Billed
from vamp.protocol.failures import ModelError
from vamp.protocol.parts import Usage

BATCH = 64
BATCH_SECONDS = 30


async def embed(
    access: Access, config: Config, env: Env, name: str, texts: list[str], bill: Bill | None
) -> list[list[float]]:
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
                batch = texts[start : start + BATCH]
                response = await asyncio.wait_for(litellm().aembedding(input=batch, **arguments), BATCH_SECONDS)
                if bill and (usage := _usage(response, batch, model)).cost:
                    await bill(str(uuid7()), Billed(usage=usage, model=model.name, reason="Embeddings for memories."))
                vectors += [each["embedding"] for each in sorted(response.data, key=lambda each: each["index"])]
    except Exception as error:
        raise ModelError(classify(error, model.name, arguments, proxy=line.proxy)) from None
    if len(vectors) != len(texts):
        raise failure("unusable", f"{model.name} gave {len(vectors)} embeddings for {len(texts)} texts.")
    return vectors


def _usage(response: Any, texts: list[str], model: ChosenModel) -> Usage:
    tokens = getattr(response.usage, "prompt_tokens", 0) or sum(map(tokens_in, texts))
    return Usage(input_tokens=tokens, cost=cost_of(Tokens(tokens, 0), model))
