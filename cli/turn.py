"""Follows one turn to its end, for `vamp run`, `vamp attach` and pipes."""

import queue
import signal
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from vamp.cli.asker import Asker
from vamp.cli.chat import Chat, Line
from vamp.cli.output import say_json, tell
from vamp.protocol.errors import Exit, VampError

if TYPE_CHECKING:
    from vamp.cli.plain.reporter import Reporter
    from vamp.protocol.events import Event

STATUS = {"done": Exit.DONE, "failed": Exit.FAILED, "limit": Exit.LIMIT, "stopped": Exit.STOPPED}
KEYBOARD_POLL_SECONDS = 0.05


class JsonReporter:
    def take(self, line: Line) -> None:
        if line["kind"] == "event":
            say_json(line["event"])
        elif line["kind"] == "notice":
            tell(line["text"])
        elif line["kind"] == "reconnecting":
            tell("Reconnecting to the service…")

    def close(self) -> None:
        pass


class Turn:
    """It ends at the session's first `turn_end` after `message`."""

    def __init__(self, chat: Chat, message: str | None, *, json: bool, animate: bool = True) -> None:
        self._chat, self._awaited = chat, message
        self._lines: queue.SimpleQueue[Line] = queue.SimpleQueue()
        self._asker = Asker(chat)
        self._reporter: JsonReporter | Reporter = JsonReporter() if json else _reporter(chat, animate, not message)

    def replay(self, events: list[Event], *, over: bool) -> None:
        """Reports what has happened already. An approval that is settled is not asked again."""
        for event in events:
            self._lines.put({"kind": "event", "event": event.model_dump(mode="json")})
        if over:  # a branch that was forked mid-turn has no `turn_end` to come
            self._lines.put({"kind": "over"})

    def follow(self, after: int) -> Exit:
        self._chat.watch(self._lines.put, after)
        try:
            with stopping_on_interrupt(self._chat):
                while (status := self._step()) is None:
                    pass
                return status
        except KeyboardInterrupt:
            self._drain()
            return Exit.STOPPED
        finally:
            self._chat.unwatch()
            self._reporter.close()

    def _drain(self) -> None:
        """After a stop, reports how the turn ended."""
        with suppress(queue.Empty):
            while self._take(self._lines.get(timeout=2)) is None:
                pass

    def _step(self) -> Exit | None:
        if self._lines.empty():
            self._asker.attend()
        try:
            return self._take(self._lines.get(timeout=KEYBOARD_POLL_SECONDS if self._asker.asking else None))
        except queue.Empty:
            return None

    def _take(self, line: Line) -> Exit | None:
        if line["kind"] == "lost":
            raise VampError(line["message"], Exit(line["status"]))
        if line["kind"] == "over":
            return Exit.DONE
        self._asker.take(line)
        self._reporter.take(line)
        if line["kind"] != "event" or (event := line["event"])["sessionId"] != self._chat.session:
            return None
        if event["uuid"] == self._awaited:
            self._awaited = None
        if event["type"] == "turn_end" and not self._awaited:
            return STATUS.get(event["data"]["outcome"], Exit.FAILED)
        return Exit.FAILED if event["type"] == "session_end" else None


def _reporter(chat: Chat, animate: bool, echo: bool) -> Reporter:
    from vamp.cli.plain.reporter import Reporter

    return Reporter(chat, animate=animate, echo=echo)


def follow_turn(chat: Chat, after: int, message: str | None, *, json: bool = False, animate: bool = True) -> Exit:
    with stopping_on_interrupt(chat):
        turn = Turn(chat, message, json=json, animate=animate)
    return turn.follow(after)


def follow_latest_turn(chat: Chat, *, json: bool = False) -> Exit:
    tree = chat.tree()
    events = latest_turn(tree.path())
    if not events:
        tell("This session has no turn yet.")
        return Exit.DONE
    turn = Turn(chat, None, json=json)
    turn.replay(events, over=not tree.state.turn)
    return turn.follow(tree.seq)


def latest_turn(path: list[Event]) -> list[Event]:
    """From the message that began the last turn. The first turn comes with what opened the session."""
    last = max((index for index, event in enumerate(path) if event.type == "user_message"), default=None)
    if last is None:
        return []
    return path[max((index + 1 for index in range(last) if path[index].type == "turn_end"), default=0) :]


@contextmanager
def stopping_on_interrupt(chat: Chat) -> Generator[None]:
    """Ctrl+C stops the turn. A second one doesn't wait for that."""
    try:
        yield
    except KeyboardInterrupt:
        if chat.service.files.supervised():
            with suppress(VampError):
                chat.stop()
        raise


@contextmanager
def interrupt_deferred(chat: Chat) -> Generator[None]:
    """A message that is on its way must arrive before Ctrl+C can stop its turn. A second Ctrl+C doesn't wait."""
    pressed = False

    def note(*_: object) -> None:
        nonlocal pressed
        if pressed or not chat.service.files.supervised():
            raise KeyboardInterrupt
        pressed = True

    before = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if pressed:
        raise KeyboardInterrupt
