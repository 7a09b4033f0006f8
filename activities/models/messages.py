"""Renders a conversation as messages that its provider accepts. Each request starts with the one before."""

import base64
import hashlib
import re
from dataclasses import dataclass, field
from itertools import pairwise

import orjson

from vamp.activities.models import wording
from vamp.activities.models.conversation import Conversation, Rendered, images_of
from vamp.activities.models.inputs import Json
from vamp.protocol import events as e
from vamp.protocol.parts import Image, ToolCall
from vamp.records.blobs import Blobs

# These reason between tool calls, and expect that reasoning back.
_WANT_REASONING = re.compile("deepseek|kimi|moonshot|glm|minimax|mimo", re.IGNORECASE)
_STRICT = re.compile("mistral|codestral|devstral|magistral", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    model: str
    sees: bool
    blobs: Blobs = field(compare=False)
    takes_tools: bool = True

    @property
    def strict(self) -> bool:
        """Mistral's models take call ids of nine letters or digits, and no user message right after a result."""
        return bool(_STRICT.search(self.model))

    def messages(self, conversation: Conversation) -> list[Json]:
        if conversation.rendered.dialect != self:
            conversation.rendered = Rendered(self)
        done, spoken = conversation.rendered, conversation.spoken
        replies = [at for at in range(done.upto + 1, len(spoken)) if isinstance(spoken[at].data, e.AssistantMessage)]
        for start, end in pairwise([done.upto, *replies]):
            done.messages += self._step(spoken[start:end])
            done.upto = end
        opening = [{"role": "system", "content": conversation.system}] if conversation.system else []
        if conversation.recap:
            opening.append(_user(conversation.recap))
        elif not spoken or isinstance(spoken[0].data, e.AssistantMessage | e.ToolResult):
            opening.append(_user(wording.GO_ON))
        messages = [*opening, *done.messages, *self._step(spoken[done.upto :])]
        return _with_cache_markers(messages) if self._caches_on_request else messages

    @property
    def _caches_on_request(self) -> bool:
        return self.model.startswith("anthropic/") or ("claude" in self.model and not self.model.startswith("openai/"))

    def _step(self, events: list[e.Event]) -> list[Json]:
        """A reply and all that came before the next: first a result for each call, whatever the log's order."""
        datas = [event.data for event in events]
        said = [
            self._with_images(wording.text_of(data), images_of(data))
            for data in datas
            if not isinstance(data, e.AssistantMessage | e.ToolResult)
        ]
        if not datas or not isinstance(reply := datas[0], e.AssistantMessage):
            return said
        if not reply.tool_calls:
            nudges = [wording.CUT_OFF] if reply.cut_off else [] if said else [wording.GO_ON]
            return [self._assistant(reply), *map(_user, nudges), *said]
        results = {data.tool_call_id: data for data in reversed(datas) if isinstance(data, e.ToolResult)}
        answers = [self._result(reply, call, results.get(call.id)) for call in reply.tool_calls]
        images = [image for call in reply.tool_calls if call.id in results for image in results[call.id].details.images]
        if images:  # few providers take them in a result
            said.insert(0, self._with_images(wording.reminder("The images from these calls:"), images))
        if not self.takes_tools:  # another model's calls, told as text
            outcome = wording.reminder("\n\n".join(["The results:", *(answer["content"] for answer in answers)]))
            return [{"role": "assistant", "content": wording.text_of(reply)}, _user(outcome), *said]
        if said and self.strict:
            said.insert(0, {"role": "assistant", "content": "I have the results."})
        return [self._assistant(reply), *answers, *said]

    def _assistant(self, reply: e.AssistantMessage) -> Json:
        own = reply.provider_data if reply.model == self.model else {}
        text = reply.content if reply.content.strip() else None if reply.tool_calls else wording.EMPTY
        message: Json = {"role": "assistant", "content": text, **own.get("message", {})}
        if reply.tool_calls:
            message["tool_calls"] = [
                {
                    "id": self._call_id(reply, call),
                    "type": "function",
                    "function": {"name": _legal_name(call.name), "arguments": orjson.dumps(call.args).decode()},
                    **own.get("calls", {}).get(call.id, {}),
                }
                for call in reply.tool_calls
            ]
        if reply.reasoning_content and reply.model == self.model and _wants_reasoning(self.model, message):
            message["reasoning_content"] = reply.reasoning_content
        return message

    def _result(self, reply: e.AssistantMessage, call: ToolCall, result: e.ToolResult | None) -> Json:
        content = wording.NO_RESULT if result is None else result.content if result.content.strip() else wording.EMPTY
        return {"role": "tool", "tool_call_id": self._call_id(reply, call), "content": content}

    def _call_id(self, reply: e.AssistantMessage, call: ToolCall) -> str:
        legal = r"[a-zA-Z0-9]{9}" if self.strict else r"[a-zA-Z0-9_-]{1,40}"
        return call.id if reply.model == self.model or re.fullmatch(legal, call.id) else short_id(call.id)

    def _with_images(self, text: str, images: list[Image]) -> Json:
        text = text if text.strip() else wording.EMPTY
        if not images:
            return _user(text)
        if not self.sees:
            return _user(
                "\n".join([text, *(f"[{image.name}: left out, as you cannot see images]" for image in images)])
            )
        return {"role": "user", "content": [{"type": "text", "text": text}, *map(self._image, images)]}

    def _image(self, image: Image) -> Json:
        try:
            encoded = base64.b64encode(self.blobs.get(image.blob)).decode()
        except OSError:
            return {"type": "text", "text": f"[{image.name}: this image is lost]"}
        return {"type": "image_url", "image_url": {"url": f"data:{image.media_type};base64,{encoded}"}}


def short_id(seed: str) -> str:
    """A call id that every provider takes."""
    return base64.b32encode(hashlib.sha256(seed.encode()).digest()).decode()[:9]


def _user(text: str) -> Json:
    return {"role": "user", "content": text}


def _legal_name(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"


def _wants_reasoning(model: str, message: Json) -> bool:
    in_other_form = "reasoning_details" in message or "thinking_blocks" in message
    return bool(_WANT_REASONING.search(model)) and not in_other_form and not model.startswith(("groq/", "cerebras/"))


def _with_cache_markers(messages: list[Json]) -> list[Json]:
    """Marks the system prompt, the end, and the previous request's end: Anthropic looks back only 20 blocks."""
    replies = (at for at in range(len(messages) - 1, 0, -1) if messages[at]["role"] == "assistant")
    marker = {"cache_control": {"type": "ephemeral"}}
    for at in {0, next(replies, 1) - 1, len(messages) - 1}:
        message = messages[at]
        if isinstance(parts := message["content"], list):
            messages[at] = message | {"content": [*parts[:-1], parts[-1] | marker]}
        else:
            messages[at] = message | marker
    return messages
