"""What the formats share: a conversation goes in steps, and each request starts with the one before."""

import base64
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar, NamedTuple

from vamp.activities.models import wording
from vamp.activities.models.assembly import Assembly
from vamp.activities.models.conversation import Conversation, Rendered, images_of
from vamp.activities.models.inputs import Json
from vamp.protocol import events as e
from vamp.protocol.parts import Image, ToolCall
from vamp.records.blobs import Blobs
from vamp.settings.models.families import Family


class Picture(NamedTuple):
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Said(NamedTuple):
    text: str
    pictures: tuple[Picture, ...] = ()


class Result(NamedTuple):
    call: ToolCall
    said: Said
    failed: bool


class Step(NamedTuple):
    """A reply and all that came before the next. The first step has no reply."""

    reply: e.AssistantMessage | None = None
    results: tuple[Result, ...] = ()  # one for each call, in their order
    said: tuple[Said, ...] = ()
    tools: tuple[Json, ...] = ()  # on offer from here on
    stale: bool = False  # the provider no longer takes the reply's reasoning


class Prompt(NamedTuple):
    system: str
    messages: list[Json]
    tools: list[Json]  # each has a name, a description and parameters
    cache_key: str | None = None  # None: no later request starts with this one
    adds_tools: bool = False  # some of the messages do
    long_cache: bool = False  # the provider is to keep it for the longer of its two lifetimes
    reads_only: bool = False  # no reply is wanted: the request renews the cache


@dataclass(frozen=True)
class Format(ABC):
    model: str
    family: Family
    sees: bool = True
    takes_tools: bool = True
    blobs: Blobs | None = field(default=None, compare=False)
    stale_before: int = 0  # the place before which replies go without their reasoning

    name: ClassVar[str]

    @abstractmethod
    def step(self, step: Step) -> list[Json]: ...

    @abstractmethod
    def request(self, prompt: Prompt, settings: Json) -> Json:
        """LiteLLM's arguments. `settings` are as for chat completions, whatever the format."""

    @abstractmethod
    def read(self, request: Json, reply: Assembly) -> AsyncIterator[None]:
        """Makes the call and fills `reply`. It yields at each sign that the provider is at work."""

    @abstractmethod
    def own_form(self, reply: Assembly, calls: list[ToolCall]) -> Json:
        """What its model wants back of a reply. The calls may have got other ids."""

    def prompt(self, conversation: Conversation, cache_key: str) -> Prompt:
        added = conversation.added_tools if self.takes_tools else []
        appends = self.family.appends_tools and self.name != "chat"
        # Without what another model was given meanwhile, the list is again the one that this model's cache holds.
        listed = [] if appends else [tool for tool in added if tool["name"] not in conversation.withdrawn]
        tools = [*conversation.tools, *listed] if self.takes_tools else []
        return Prompt(conversation.system, self._messages(conversation), tools, cache_key, appends and bool(added))

    def renewal(self, conversation: Conversation, cache_key: str) -> Prompt:
        """The prompt that the latest reply answered."""
        prompt, done = self.prompt(conversation, cache_key), conversation.rendered
        since = len(self.step(self._step(conversation.spoken[done.upto :], done.upto)))
        return prompt._replace(messages=prompt.messages[:-since], reads_only=True)

    def question(self, system: str, text: str) -> Prompt:
        return Prompt(system, self.step(Step(said=(Said(text),))), [])

    def own_items(self, reply: e.AssistantMessage) -> list[Json] | None:
        own = reply.model == self.model and reply.provider_data.get("format") == self.name
        return reply.provider_data["items"] if own else None

    def call_id(self, reply: e.AssistantMessage, call: ToolCall) -> str:
        legal = r"[a-zA-Z0-9]{9}" if self.family.strict_turns else r"[a-zA-Z0-9_-]{1,40}"
        own = reply.model == self.model and reply.provider_data.get("format", "chat") == self.name
        return call.id if own or re.fullmatch(legal, call.id) else short_id(call.id)

    def _messages(self, conversation: Conversation) -> list[Json]:
        if conversation.rendered.format != self:
            conversation.rendered = Rendered(self)
        done, spoken = conversation.rendered, conversation.spoken
        replies = [at for at in range(done.upto + 1, len(spoken)) if isinstance(spoken[at].data, e.AssistantMessage)]
        for start, end in pairwise([done.upto, *replies]):
            done.messages += self.step(self._step(spoken[start:end], start))
            done.upto = end
        starts_badly = not spoken or isinstance(spoken[0].data, e.AssistantMessage | e.ToolResult)
        opening = conversation.recap or (wording.GO_ON if starts_badly else "")
        first = self.step(Step(said=(Said(opening),))) if opening else []
        return [*first, *done.messages, *self.step(self._step(spoken[done.upto :], done.upto))]

    def _step(self, events: list[e.Event], place: int) -> Step:
        datas = [event.data for event in events]
        said = tuple(
            self._said(wording.text_of(data), images_of(data))
            for data in datas
            if not isinstance(data, e.AssistantMessage | e.ToolResult)
        )
        appends = self.takes_tools and self.family.appends_tools
        tools = tuple(tool for data in datas if appends and isinstance(data, e.Reminder) for tool in data.tools)
        if not datas or not isinstance(reply := datas[0], e.AssistantMessage):
            return Step(said=said, tools=tools)
        found = {data.tool_call_id: data for data in reversed(datas) if isinstance(data, e.ToolResult)}
        results = tuple(self._result(call, found.get(call.id)) for call in reply.tool_calls)
        if results and not self.takes_tools:  # another model's calls, told as text
            outcome = wording.reminder("\n\n".join(["The results:", *(result.said.text for result in results)]))
            pictures = tuple(picture for result in results for picture in result.said.pictures)
            told = e.AssistantMessage(content=wording.text_of(reply), model="")
            return Step(told, said=(Said(outcome, pictures), *said))
        if not results and (reply.cut_off or not said):
            said = (Said(wording.CUT_OFF if reply.cut_off else wording.GO_ON), *said)
        return Step(reply, results, said, tools, stale=place < self.stale_before)

    def _result(self, call: ToolCall, result: e.ToolResult | None) -> Result:
        if result is None:
            return Result(call, Said(wording.NO_RESULT), failed=True)
        return Result(call, self._said(result.content, result.details.images), result.status != "success")

    def _said(self, text: str, images: list[Image]) -> Said:
        lines, pictures = [text if text.strip() else wording.EMPTY], []
        for image in images:
            if not (self.sees and self.blobs):
                lines.append(f"[{image.name}: left out, as you cannot see images]")
                continue
            try:
                pictures.append(Picture(image.media_type, base64.b64encode(self.blobs.get(image.blob)).decode()))
            except OSError:
                lines.append(f"[{image.name}: this image is lost]")
        return Said("\n".join(lines), tuple(pictures))


def short_id(seed: str) -> str:
    """A call id that every provider takes."""
    return base64.b32encode(hashlib.sha256(seed.encode()).digest()).decode()[:9]


def legal_name(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"


def cache_marker(prompt: Prompt) -> Json:
    return {"cache_control": {"type": "ephemeral"} | ({"ttl": "1h"} if prompt.long_cache else {})}


def cache_points(messages: list[Json]) -> set[int]:
    """The end, and the previous request's end: Anthropic looks back only 20 blocks for what it has cached."""
    replies = (at for at in range(len(messages) - 1, 0, -1) if messages[at]["role"] == "assistant")
    return {next(replies, len(messages)) - 1, len(messages) - 1}
