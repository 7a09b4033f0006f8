"""Asks a model for the conversation's next message."""

import re
import time

from pydantic_core import to_json

from vamp.activities.models.assembly import Assembly, storable, whole_characters
from vamp.activities.models.call import Caller, call_model, model_in_turn
from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.conversation import Conversation, tokens_in
from vamp.activities.models.cut import is_due
from vamp.activities.models.failures import failure
from vamp.activities.models.inputs import Json, ToolSpec
from vamp.activities.models.messages import Dialect, short_id
from vamp.activities.models.usage import usage_of
from vamp.protocol.events import AssistantMessage
from vamp.protocol.failures import Failure, ModelError
from vamp.protocol.live import ReplyStarted

_NO_IMAGES = re.compile(r"\b(image|vision|multi-?modal)", re.IGNORECASE)


async def reply(caller: Caller, conversation: Conversation, tools: list[ToolSpec], fallback: int) -> AssistantMessage:
    """One call, to model number `fallback` of the chain. Raises `ModelError`."""
    with model_in_turn(caller.dialogue, fallback) as model:
        offer = _offer(model, tools)
        conversation.tool_tokens = tokens_in(to_json(offer))
        window, settings = model.context_window, caller.dialogue.config.compaction
        if window and is_due(conversation, window * settings.threshold, settings.keep):
            raise failure("too_long", f"The conversation has about {conversation.tokens:,} of {window:,} tokens.")
        started = time.monotonic()
        assembly = await _ask(caller, model, conversation, offer)
        message = _message(assembly, model, conversation)
        message.duration_ms = round((time.monotonic() - started) * 1000)
        return message


def _offer(model: ChosenModel, tools: list[ToolSpec]) -> Json:
    capabilities = model.config.capabilities
    if not (tools and capabilities.supports_tools):
        return {}
    functions = ({"name": tool.name, "description": tool.description, "parameters": tool.schema} for tool in tools)
    offer: Json = {"tools": [{"type": "function", "function": function} for function in functions]}
    return offer if capabilities.supports_parallel_tools else offer | {"parallel_tool_calls": False}


async def _ask(caller: Caller, model: ChosenModel, conversation: Conversation, offer: Json) -> Assembly:
    """An image that the provider refuses would fail every later request too, so the call is made again without."""
    feed, blobs = caller.dialogue.feed, caller.dialogue.blobs
    sees = model.sees and model.name not in conversation.blind
    if conversation.has_images and not sees:
        feed.notice_once(f"{model.name} cannot see images, so it gets only their names.")
    messages = Dialect(model.name, sees, blobs, model.config.capabilities.supports_tools).messages(conversation)
    feed.publish(ReplyStarted(model=model.name))
    try:
        return await call_model(caller, model, {"messages": messages, **offer}, feed.publish)
    except ModelError as error:
        if not (sees and conversation.has_images and _refuses_images(error.failure, model)):
            raise
        feed.notice_once(error.failure.reason)
    conversation.blind.add(model.name)
    return await _ask(caller, model, conversation, offer)


def _refuses_images(failure: Failure, model: ChosenModel) -> bool:
    refusal = failure.kind == "unusable" or failure.reason.startswith("500 ")  # llama.cpp says so with a 500
    return refusal and bool(_NO_IMAGES.search(failure.reason.replace(model.name, "")))


def _message(assembly: Assembly, model: ChosenModel, conversation: Conversation) -> AssistantMessage:
    text, cut_off = whole_characters("".join(assembly.text)), assembly.finish == "length"
    if not (text.strip() or assembly.calls):
        what = "reached its output limit before any answer" if cut_off else "sent an empty reply"
        raise failure("bad_output", f"{model.name} {what}.")
    ids: list[str] = []
    for call in assembly.calls:
        id = whole_characters(call.id)
        while not id or id in conversation.call_ids or id in ids:
            id = short_id(f"{id}/{len(conversation.call_ids)}/{len(ids)}")
        ids.append(id)
    calls = dict(zip(ids, assembly.calls, strict=True))
    returned = {
        "message": _signed_only(assembly.returned),
        "calls": {id: call.provider_fields for id, call in calls.items() if call.provider_fields},
    }
    return AssistantMessage(
        content=text,
        reasoning_content=whole_characters("".join(assembly.reasoning)),
        tool_calls=[call.finished(id, cut_off and id == ids[-1]) for id, call in calls.items()],
        usage=usage_of(assembly, model, conversation.tokens),
        model=model.name,
        context_window=model.context_window,
        cut_off=cut_off,
        provider_data=storable({name: value for name, value in returned.items() if value}),
    )


def _signed_only(fields: Json) -> Json:
    """Anthropic refuses a thinking block without its signature, and one with its place in the stream."""
    blocks = [
        {name: value for name, value in block.items() if name != "index"}
        for block in fields.get("thinking_blocks", ())
        if block.get("signature") or block.get("data")
    ]
    return {name: value for name, value in (fields | {"thinking_blocks": blocks}).items() if value}
