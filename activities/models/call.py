"""One call to one model, through LiteLLM."""

import asyncio
from collections.abc import Callable, Generator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from typing import Any

from vamp.activities.models.access import NO_KEY, Keys, access
from vamp.activities.models.assembly import Assembly, whole_characters
from vamp.activities.models.choice import ChosenModel, MissingKey, chain_for
from vamp.activities.models.failures import classify, failure, went_silent
from vamp.activities.models.inputs import Dialogue, Json
from vamp.activities.models.library import BROKE_OFF, complete
from vamp.protocol.errors import UsageError
from vamp.protocol.failures import Failure, FailureKind, ModelError
from vamp.protocol.live import Live, Reasoning, Text
from vamp.settings.models.catalogue import look_up
from vamp.settings.models.providers import key_variable, missing_key

PATIENCE = 5  # idle timeouts for a stream of keep-alives alone, and for a reply that doesn't stream

_UNFINISHED: dict[str | None, tuple[FailureKind, str]] = {
    None: ("outage", "closed the stream without a reply"),
    "content_filter": ("unusable", "refused to answer: its content filter stopped the reply"),
    "malformed_function_call": ("bad_output", "wrote a tool call that its provider could not parse"),
    BROKE_OFF: ("outage", "failed in the middle of its reply"),
}


@dataclass(frozen=True)
class Caller:
    dialogue: Dialogue
    keys: Keys


@contextmanager
def model_in_turn(dialogue: Dialogue, fallback: int) -> Generator[ChosenModel]:
    """Model number `fallback` of the chain. Whatever goes wrong with it leaves as a `ModelError`."""
    has_fallback = False
    try:
        chain = _usable_chain(dialogue)
        has_fallback = fallback + 1 < len(chain)
        yield chain[min(fallback, len(chain) - 1)]
    except UsageError as error:
        raise failure("no_key" if isinstance(error, MissingKey) else "rejected", str(error)) from None
    except ModelError as error:
        error.failure.has_fallback = has_fallback
        raise


def _usable_chain(dialogue: Dialogue) -> list[ChosenModel]:
    """A fallback without a key is passed over: waiting for its key would outlast the primary's outage."""
    primary, *fallbacks = chain_for(dialogue.config, dialogue.env, dialogue.model)
    usable = [primary]
    for model in fallbacks:
        if not (variable := missing_key(model.name, model.config, dialogue.env)):
            usable.append(model)
        elif dialogue.env:
            dialogue.feed.notice_once(f"{model.name} cannot be a fallback until {variable} is set.")
    return usable


async def call_model(
    caller: Caller, model: ChosenModel, request: Json, show: Callable[[Live], None] = lambda _: None
) -> Assembly:
    capabilities = model.config.capabilities
    arguments = _reasoning(model) | await access(model, caller.dialogue.env, caller.keys)
    if model.provider == "ollama":  # that route flattens a conversation into one prompt, and has no real tool calls
        arguments["model"] = model.name.replace("ollama/", "ollama_chat/", 1)
    silence = caller.dialogue.config.limits.stream_idle_timeout
    patience = silence * PATIENCE
    arguments.setdefault("timeout", silence if capabilities.supports_streaming else patience)  # for each read
    reply = Assembly()

    def take(response: Any, part: str) -> None:
        reply.usage = getattr(response, "usage", None) or reply.usage
        for choice in response.choices[:1]:
            reply.finish = choice.finish_reason or reply.finish
            reasoning, text = reply.add(getattr(choice, part))
            if reasoning:
                show(Reasoning(text=whole_characters(reasoning)))
            if text:
                show(Text(text=whole_characters(text)))

    try:
        async with asyncio.timeout(patience) as idle:
            if capabilities.supports_streaming:
                streaming = {"stream": True, "stream_options": {"include_usage": True}}
                async with aclosing(await complete(**streaming | arguments | request)) as stream:
                    async for chunk in stream:
                        idle.reschedule(asyncio.get_running_loop().time() + patience)
                        take(chunk, "delta")
                        if stream.sent_stream_usage:  # the last: asked for more, it would put the reply together again
                            break
                    if not (reply.begun or stream.finish_evidence.by_choice or stream.finish_evidence.unindexed):
                        reply.finish = None
            else:
                take(await complete(**arguments | request), "message")
    except Exception as error:
        if idle.expired():
            raise failure("outage", f"{model.name} sent no part of a reply for {patience:g} s") from None
        if went_silent(error):
            raise failure("outage", f"{model.name} sent nothing for {float(arguments['timeout']):g} s") from None
        found = classify(error, model.name, arguments, answering=reply.begun)
        raise ModelError(_with_next_step(found, caller, model, arguments)) from None
    if unfinished := _UNFINISHED.get(reply.finish):
        raise failure(unfinished[0], f"{model.name} {unfinished[1]}.")
    return reply


def _reasoning(model: ChosenModel) -> Json:
    capabilities = model.config.capabilities
    name, value = capabilities.reasoning_param, capabilities.reasoning_value
    if capabilities.supports_reasoning is False or (value is None and not capabilities.supports_reasoning):
        return {}
    if value is None:
        value = {"reasoning_effort": "medium", "thinking": {"type": "enabled", "budget_tokens": 4096}}.get(name, True)
    if look_up(model.name) is None and name in ("reasoning_effort", "thinking"):
        return {name: value, "allowed_openai_params": [name]}  # LiteLLM drops it for a model that it doesn't know
    return {name: value}


def _with_next_step(found: Failure, caller: Caller, model: ChosenModel, arguments: Json) -> Failure:
    if found.kind != "rejected":
        return found
    env = caller.dialogue.env
    caller.keys.forget(model.config.api_key_command, env)
    source = "api_key_command" if model.config.api_key_command else key_variable(model.name, model.config, env)
    if arguments.get("api_key", NO_KEY) != NO_KEY:
        step = f"Check the key from {source} and its account."
    elif env:
        step = f"It got no key: export {source}."
    else:  # as after a reboot
        return Failure(kind="no_key", reason=f"{model.name} needs a key. Export {source}.")
    return Failure(kind="rejected", reason=f"{found.reason.rstrip('.')}. {step}")
