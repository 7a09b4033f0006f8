"""What a request can do without. A provider that refuses one of these would refuse every later request too."""

import re
from dataclasses import replace

from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.conversation import Conversation
from vamp.protocol.failures import Failure

# What is given up, the provider's words for it, and what the user is told.
_REFUSALS = {
    "binding": (r"block_binding\W+(extra|unknown|not permitted|unexpected)|unexpected.*thinking-binding", ""),
    "appended tools": (r"tool_addition|tool_definition|inline-tools|additional_tools|role.{0,20}\bsystem", ""),
    "long cache": (r"\bttl\b|prompt_cache_options", ""),
    "reasoning field": (r"reasoning_content\W+(extra|unknown|not permitted|unexpected)", ""),
    "summary": (r"reasoning\W+summar", "{model} shows no reasoning: {reason}"),
    "reasoning": (r"thinking\W+block|signature|encrypted.content|reasoning\W+item|item with id\W+rs_", ""),
    "images": (r"\b(image|vision|multi-?modal)", "{reason}"),
}
_NO_ROUTE = re.compile(r"40[45] (?!.*\b(model|deployment)\b)", re.IGNORECASE)


def as_conceded(model: ChosenModel, conversation: Conversation) -> ChosenModel:
    if not (given_up := conversation.conceded.get(model.name)):
        return model
    family = replace(
        model.family,
        format="chat" if "format" in given_up else model.family.format,
        binds_reasoning=model.family.binds_reasoning and "binding" not in given_up,
        appends_tools=model.family.appends_tools and "appended tools" not in given_up,
        cache_lives=model.family.cache_lives[: 1 if "long cache" in given_up else None],
        reasoning_back="none" if "reasoning field" in given_up else model.family.reasoning_back,
        thinks="when_asked" if "summary" in given_up else model.family.thinks,
    )
    return replace(model, family=family, sees=model.sees and "images" not in given_up)


def give_up(what: str, model: ChosenModel, conversation: Conversation) -> None:
    conversation.conceded.setdefault(model.name, {})[what] = len(conversation.spoken)


def concede(failure: Failure, model: ChosenModel, conversation: Conversation) -> str | None:
    """Gives up what `failure` refuses, and returns what to tell the user. None: it is about something else."""
    if failure.paid or not (failure.kind == "unusable" or failure.reason.startswith("500 ")):  # llama.cpp's refusal
        return None
    family, given_up = model.family, conversation.conceded.get(model.name, {})
    in_use = {
        "binding": family.binds_reasoning,
        "appended tools": family.appends_tools and bool(conversation.added_tools),
        "long cache": len(family.cache_lives) > 1,
        "reasoning field": family.reasoning_back != "none",
        "summary": family.format == "responses" and family.thinks == "always",
        "reasoning": given_up.get("reasoning", 0) < len(conversation.spoken),
        "images": model.sees and conversation.has_images,
    }
    words = failure.reason.replace(model.name, "")
    for name, (pattern, notice) in _REFUSALS.items():
        if in_use[name] and re.search(pattern, words, re.IGNORECASE):
            give_up(name, model, conversation)
            return notice.format(model=model.name, reason=failure.reason)
    if family.format == "responses" and model.may_lack_format and _NO_ROUTE.match(words):
        give_up("format", model, conversation)
        return f"The server of {model.name} lacks OpenAI's Responses API, so vamp tries chat completions."
    return None
