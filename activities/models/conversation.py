"""What the model is to see of a branch, and about how many tokens that is."""

from dataclasses import dataclass, field

from pydantic_core import to_json

from vamp.activities.models import wording
from vamp.activities.models.history import Fold
from vamp.activities.models.inputs import Json
from vamp.protocol import events as e
from vamp.protocol.parts import Image, Progress
from vamp.protocol.state import advance

BYTES_A_TOKEN = 4
IMAGE_TOKENS = 1500
RESTATED = ("prompt", "tools")  # the sources of reminders whose news the next system prompt holds
FRAME_TOKENS = 8  # a message's role and id, and the marks around it


@dataclass
class Rendered:
    """The messages for all events before `upto`, which is the place of the latest reply."""

    format: object = None
    messages: list[Json] = field(default_factory=list)
    upto: int = 0


class Conversation(Fold):
    def __init__(self) -> None:
        self.system = ""
        self.tools: list[Json] = []  # as the system prompt came with
        self.added_tools: list[Json] = []
        self.withdrawn: set[str] = set()  # the names of tools that are on offer no more
        self.tool_tokens = 0
        self.progress = Progress()
        self.compaction: e.Event | None = None
        self.recap = ""  # what stands for all that compactions have shadowed
        self.spoken: list[e.Event] = []  # the rest
        self.sizes: list[int] = []  # estimated tokens of each
        self.call_ids: set[str] = set()
        self.just_compacted = False
        self.refused: set[str] = set()  # messages that no model has read, and whose turn failed
        self._unread: set[str] = set()
        self._image_tokens = 0
        self._size = 0
        self._counted = (0, 0)  # the provider's count at the latest reply, and `_size` then
        # What requests leave for the next one. Without it, that one only takes longer.
        self.rendered = Rendered()
        self.conceded: dict[str, dict[str, int]] = {}  # what each model has refused, and at which place

    def add(self, event: e.Event) -> None:
        data = event.data
        self.progress = advance(self.progress, data)
        match data:
            case e.SystemPrompt():
                self.system, self.tools, self.added_tools = data.content, data.tools, []
                self.withdrawn = set()
                self.tool_tokens = tokens_in(to_json(data.tools))
                self._forget({each.uuid for each in self.spoken if getattr(each.data, "source", "") in RESTATED})
            case e.Compaction():
                self.compaction, self.recap = event, wording.recap(data.summary, self.progress)
                self.just_compacted = True
                self._forget(set(data.range_uuids))
            case e.TurnEnd(outcome="failed"):
                self.refused |= self._unread
            case e.AssistantMessage(usage=usage):
                self._speak(event)
                self.call_ids.update(call.id for call in data.tool_calls)
                self.just_compacted, self._unread, self.refused = False, set(), set()
                if usage.input_tokens:
                    self._counted = usage.input_tokens + usage.output_tokens, self._size
            case e.UserMessage():
                self._speak(event)
                self._unread.add(event.uuid)
            case e.Reminder(tools=tools):
                self._speak(event)
                for name, on_offer, _ in (key.partition("\n") for key in data.keys if data.source == "tools"):
                    (self.withdrawn.discard if on_offer else self.withdrawn.add)(name)
                self.added_tools += tools
                self.tool_tokens += tokens_in(to_json(tools))
            case e.ToolResult() | e.Check(passed=False):
                self._speak(event)

    @property
    def has_images(self) -> bool:
        return self._image_tokens > 0

    @property
    def fixed_tokens(self) -> int:
        """What no compaction takes away."""
        return tokens_in(self.system) + self.tool_tokens

    @property
    def tokens(self) -> int:
        counted, size_then = self._counted
        return max(self.fixed_tokens + tokens_in(self.recap) + self._size, counted + self._size - size_then)

    @property
    def text_tokens(self) -> int:
        """Going by size alone."""
        return self.fixed_tokens + tokens_in(self.recap) + self._size - self._image_tokens

    def weights(self) -> list[float]:
        """`sizes`, scaled to agree with the provider's count."""
        scale = (self.tokens - self.fixed_tokens) / max(self._size + tokens_in(self.recap), 1)
        return [size * scale for size in self.sizes]

    def _forget(self, uuids: set[str]) -> None:
        if not uuids:
            return
        kept = [each for each in self.spoken if each.uuid not in uuids]
        self.spoken, self.sizes, self._size, self._image_tokens, self._counted = [], [], 0, 0, (0, 0)
        self.rendered = Rendered()
        for given_up in self.conceded.values():
            given_up.pop("reasoning", None)
        for each in kept:
            self._speak(each)

    def _speak(self, event: e.Event) -> None:
        self.spoken.append(event)
        self.sizes.append(_size(event.data))
        self._size += self.sizes[-1]
        self._image_tokens += IMAGE_TOKENS * len(images_of(event.data))


def tokens_in(text: str | bytes) -> int:
    return len(text.encode() if isinstance(text, str) else text) // BYTES_A_TOKEN


def images_of(data: e.Data) -> list[Image]:
    if isinstance(data, e.ToolResult):
        return data.details.images
    return data.images if isinstance(data, e.UserMessage) else []


def _size(data: e.Data) -> int:
    return tokens_in(wording.text_of(data)) + IMAGE_TOKENS * len(images_of(data)) + FRAME_TOKENS
