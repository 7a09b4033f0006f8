"""Asks a model for the conversation's next message."""

import time

from vamp.activities.models import caching
from vamp.activities.models.assembly import Assembly, whole_characters
from vamp.activities.models.call import FORMATS, Ask, Caller
from vamp.activities.models.chain import model_in_turn, place_of
from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.concessions import as_conceded, concede, give_up
from vamp.activities.models.conversation import Conversation
from vamp.activities.models.cut import is_due, limit_of
from vamp.activities.models.failures import failure
from vamp.activities.models.formats.format import short_id
from vamp.activities.models.inputs import Dialogue
from vamp.activities.models.meter import bill_lost_call
from vamp.protocol.events import AssistantMessage, Billed
from vamp.protocol.failures import ModelError
from vamp.protocol.live import ReplyStarted
from vamp.protocol.parts import Cache, ToolCall


async def reply(caller: Caller, conversation: Conversation, fallback: int) -> AssistantMessage:
    dialogue = caller.dialogue
    if await bill_lost_call(dialogue) and not await dialogue.in_budget():
        raise failure("outage", "A reply that the worker's end cut off has used up the budget.", paid=True)
    with model_in_turn(dialogue, fallback) as chosen:
        settings = dialogue.config.compaction
        if is_due(conversation, (limit := limit_of(chosen, settings)) * settings.threshold, settings.keep):
            raise failure("too_long", f"The conversation has about {conversation.tokens:,} of {limit:,} tokens.")
        while True:
            model = as_conceded(chosen, conversation)
            try:
                return await _reply(caller, model, conversation)
            except ModelError as error:
                if (notice := concede(error.failure, model, conversation)) is None:
                    raise
                if notice:
                    dialogue.feed.notice_once(notice)


async def renew(caller: Caller, conversation: Conversation, cache: Cache) -> Billed:
    """Has the provider read the latest reply's prompt again, which starts its life anew."""
    dialogue, asked = caller.dialogue, caching.now()
    replies = (event.data for event in reversed(dialogue.events) if isinstance(event.data, AssistantMessage))
    with model_in_turn(dialogue, place_of(dialogue, next(replies).model)) as chosen:
        model = as_conceded(chosen, conversation)
        assembly, meter = await caller.call(_ask(dialogue, model, conversation, cache.life, renews=True))
    usage, left = meter.hand_over(), caching.renewed(model, cache, asked, assembly.tokens)
    usage.saved = -(usage.cost or 0)  # with no cache, there would be no such call
    return Billed(usage=usage, model=model.name, reason="The prompt cache was renewed during a wait.", cache=left)


async def _reply(caller: Caller, model: ChosenModel, conversation: Conversation) -> AssistantMessage:
    life = caching.life_for(model, caller.dialogue.events, conversation.tokens)
    feed, ask = caller.dialogue.feed, _ask(caller.dialogue, model, conversation, life)
    if conversation.has_images and not model.sees:
        feed.notice_once(f"{model.name} cannot see images, so it gets only their names.")
    feed.publish(ReplyStarted(model=model.name))
    started, asked = time.monotonic(), caching.now()
    assembly, meter = await caller.call(ask, feed.publish)
    if assembly.second_try:
        give_up("reasoning", model, conversation)
    text, cut_off = whole_characters("".join(assembly.text)), assembly.finish == "length"
    if not (text.strip() or assembly.calls):
        reason = f"{model.name} {'reached its output limit before any answer' if cut_off else 'sent an empty reply'}."
        raise failure("bad_output", reason, paid=await meter.bill(reason))
    calls = _calls(assembly, conversation)
    return AssistantMessage(
        content=text,
        reasoning_content=whole_characters("".join(assembly.reasoning)),
        tool_calls=calls,
        provider_data=ask.format.own_form(assembly, calls),
        usage=meter.hand_over(),
        model=model.name,
        duration_ms=round((time.monotonic() - started) * 1000),
        context_window=model.context_window,
        cut_off=cut_off,
        cache=caching.cache_after(model, life, asked, assembly.tokens),
    )


def _ask(
    dialogue: Dialogue, model: ChosenModel, conversation: Conversation, life: int | None, renews: bool = False
) -> Ask:
    takes_tools = model.config.capabilities.supports_tools
    stale_before = conversation.conceded.get(model.name, {}).get("reasoning", 0)
    format = FORMATS[model.family.format](
        model.name, model.family, model.sees, takes_tools, dialogue.blobs, stale_before
    )
    text_tokens = conversation.text_tokens - (0 if takes_tools else conversation.tool_tokens)
    prompt = (format.renewal if renews else format.prompt)(conversation, dialogue.session)
    prompt = prompt._replace(long_cache=life in model.family.cache_lives[1:])
    return Ask(model, format, prompt, conversation.tokens, text_tokens)


def _calls(assembly: Assembly, conversation: Conversation) -> list[ToolCall]:
    """With ids that are unique within the branch."""
    calls: dict[str, ToolCall] = {}
    for call in assembly.calls:
        id = whole_characters(call.id)
        while not id or id in conversation.call_ids or id in calls:
            id = short_id(f"{id}/{len(conversation.call_ids)}/{len(calls)}")
        calls[id] = call.finished(id, cut_off=assembly.finish == "length" and call is assembly.calls[-1])
    return list(calls.values())
