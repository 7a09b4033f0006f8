"""What each family of models needs. A model that the catalogue doesn't know yet takes its family's row."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from vamp.protocol.config import WireFormat
from vamp.settings.models.catalogue import catalogue, look_up
from vamp.settings.models.providers import provider_of

Version = tuple[float, ...]
NEWEST: Version = (float("inf"),)


@dataclass(frozen=True)
class Family:
    format: WireFormat = "chat"
    thinks: Literal["never", "within_a_budget", "when_asked", "always"] = "never"
    binds_reasoning: bool = False  # to all that came before it in the request
    shows_thoughts_on_request: bool = False
    appends_tools: bool = False  # takes a tool's definition in the middle of a conversation
    marks_cache: bool = False  # caches only what a request marks
    cache_lives: tuple[int, ...] = ()  # seconds from a prompt's last use: the usual, and the one that costs more
    # Which replies go back with `reasoning_content`: its own, or also other models' tool calls.
    reasoning_back: Literal["none", "own", "all"] = "none"
    strict_turns: bool = False  # call ids of nine letters or digits, and no user message right after a result
    edits: Literal["search_replace", "patch", "free_form_patch"] = "search_replace"  # what it was trained on
    context_window: int | None = None  # this and the next: where the catalogue has none
    output_limit: int = 16_000


_CLAUDE = Family(
    "messages",
    "within_a_budget",
    marks_cache=True,
    cache_lives=(300, 3600),
    context_window=200_000,
    output_limit=32_000,
)
_GPT_5 = Family("responses", "always", edits="free_form_patch", context_window=272_000)
_CLAUDE_4_8 = replace(_CLAUDE, thinks="when_asked", appends_tools=True, output_limit=64_000)

# A pattern for the name after the provider's, the least version, and the row. The first that fits counts.
FAMILIES: tuple[tuple[str, Version, Family], ...] = (
    ("claude", (5,), replace(_CLAUDE_4_8, thinks="always", binds_reasoning=True)),
    ("claude", (4, 8), _CLAUDE_4_8),
    ("claude", (4, 6), replace(_CLAUDE_4_8, appends_tools=False)),
    ("claude", (), _CLAUDE),
    (r"gpt-.*(oss|audio|search|realtime)|gpt-3|gpt-?2", (), Family()),
    (r"^gpt-(\d|\w+-latest)", (5, 6), replace(_GPT_5, appends_tools=True, cache_lives=(1800, 43_200))),
    (r"^gpt-\d", (5, 4), replace(_GPT_5, appends_tools=True)),
    (r"^gpt-\d", (5,), _GPT_5),
    (r"^o\d+($|-)|^codex", (), Family("responses", "always", edits="patch")),
    (r"^(ft:)?gpt-4", (4, 1), Family("responses", edits="patch")),
    (r"^(ft:)?gpt-4", (), Family("responses")),
    (r"^gemini-(?!1|2\.0|exp)", (), Family(thinks="always", shows_thoughts_on_request=True)),
    ("deepseek|kimi|moonshot", (), Family(reasoning_back="all")),
    ("mistral|codestral|devstral|magistral", (), Family(reasoning_back="own", strict_turns=True)),
    ("qwen|qwq|glm|minimax|mimo", (), Family(reasoning_back="own")),
)

# Other providers serve these models through chat completions.
_SPEAKERS: dict[WireFormat, tuple[str, ...]] = {
    "messages": ("anthropic", "bedrock", "vertex_ai", "azure_ai"),
    "responses": ("openai", "azure"),
}


@lru_cache(256)
def family_of(model: str) -> Family:
    provider, version = provider_of(model), version_of(model)
    name = model.lower().partition("/")[2].removeprefix("responses/")
    row = next((row for pattern, least, row in FAMILIES if re.search(pattern, name) and version >= least), Family())
    if provider == "anthropic":  # other vendors speak its format too
        return replace(row, format="messages", marks_cache=True)
    if provider in _SPEAKERS["responses"] and "/responses/" in model:
        return replace(row, format="responses")
    if provider in ("groq", "cerebras"):  # they refuse the field
        row = replace(row, reasoning_back="none")
    elif provider in ("ollama", "ollama_chat"):
        return Family(reasoning_back="own")
    elif provider not in ("gemini", "vertex_ai") and row.shows_thoughts_on_request:
        return Family()
    if row.format == "chat" or (provider in _SPEAKERS[row.format] and "/converse/" not in model):
        return row
    return replace(row, format="chat", marks_cache=row.marks_cache and provider != "openai")


def version_of(model: str) -> Version:
    """`claude-opus-4-7-20260416` is (4, 7). A name without one, such as `claude-opus-latest`, is of the newest."""
    found = re.search(r"(?:claude(?:-[a-z]+)?|gpt)-v?(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)", model.lower())
    return (int(found[1]), int(found[2] or 0)) if found else NEWEST


def is_newer_than_catalogue(model: str) -> bool:
    """A later version of a line of Claude or GPT models, or a new line of a later version than any. A typo isn't."""
    if look_up(model) or family_of(model).format == "chat" or (version := version_of(model)) == NEWEST:
        return False
    provider = provider_of(model)
    listed = [name for name in catalogue() if provider_of(name) == provider and version_of(name) != NEWEST]
    line = [name for name in listed if _line(name) == _line(model)]
    return all(version_of(name) < version for name in line or listed)


def _line(model: str) -> list[str]:
    return re.findall("[a-z]+", model.lower())
