"""Messages that the user has sent, and that are not in the session yet."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vamp.protocol.live import Update


@dataclass(eq=False)
class Message:
    text: str
    id: str | None = None  # known once the service has answered, which may be after the event has come


class Outgoing:
    def __init__(self) -> None:
        self._messages: list[Message] = []

    def __iter__(self) -> Iterator[Message]:
        return iter(self._messages)

    def __len__(self) -> int:
        return len(self._messages)

    def add(self, text: str) -> Message:
        self._messages.append(Message(text.strip("\n")))
        return self._messages[-1]

    def drop(self, message: Message | None) -> None:
        self._messages = [each for each in self._messages if each is not message]

    def accepted(self, message: Message, id: str, recorded: Container[str]) -> None:
        message.id = id
        if id in recorded:
            self.drop(message)

    def take(self, update: Update) -> None:
        from vamp.protocol.events import UserMessage

        if update.kind == "lost":
            self._messages = []
        elif update.kind == "event" and isinstance(update.event.data, UserMessage):
            known = update.event.uuid, update.event.data.content
            self.drop(next((each for each in self._messages if (each.id or each.text) in known), None))
