"""Prints a session above the prompt."""

import sys

from prompt_toolkit.application import run_in_terminal
from rich.console import RenderableType
from rich.text import Text

from vamp.cli.render.console import new_console
from vamp.cli.render.text import clean, count, line
from vamp.cli.render.transcript import Transcript
from vamp.cli.render.underway import Underway
from vamp.cli.render.usage import turn_usage
from vamp.protocol import events as e
from vamp.protocol import live
from vamp.protocol.parts import Spent

MESSAGES_REPLAYED = 3
MOST_EVENTS_REPLAYED = 100


class Scrollback:
    """Use it on the prompt's event loop only."""

    def __init__(self) -> None:
        self.console = new_console(sys.stdout)
        self._unprinted: list[RenderableType] = []
        self.start("", [])

    def start(self, session: str, path: list[e.Event]) -> None:
        """Goes to a branch, and prints its latest part."""
        self.underway, self._transcript = Underway(session), Transcript(session)
        self.mode = "normal"
        self._queued: dict[str, str | None] = {}  # by id: what was sent, or None once it is in the session
        messages = [index for index, event in enumerate(path) if event.type == "user_message"]
        first = messages[-MESSAGES_REPLAYED] if len(messages) > MESSAGES_REPLAYED else 0
        first = max(first, len(path) - MOST_EVENTS_REPLAYED)
        if first:
            self.print(Text(f"… {count(first, 'earlier event')}: `vamp show {session}`", "dim"))
        for index, event in enumerate(path):
            self.underway.record(event)
            self._record(event, shown=index >= first)

    def expect(self, message: str, text: str) -> None:
        """Shows a steering message until the turn's next step takes it."""
        self._queued.setdefault(message, text)

    def take(self, update: live.Update, spent: Spent | None) -> None:
        cut_short = self.underway.text
        self.underway.take(update)
        if isinstance(update, live.Notice):
            self.print(Text(clean(update.text), "yellow"))
        elif isinstance(update, live.Lost):
            self.underway.since = None
            self.print(Text(clean(update.message), "red"))
        elif isinstance(update, live.Recorded):
            ended = update.event.type == "turn_end" and update.event.session == self.underway.session
            if ended and cut_short:
                self.print(self._transcript.prose(cut_short))
            self._record(update.event, shown=True)
            if ended and self._transcript.turn.spent != Spent():
                self.print(Text(turn_usage(self._transcript.turn.spent, spent), "dim"))

    def _record(self, event: e.Event, *, shown: bool) -> None:
        match event.data:
            case e.SessionStart(mode=mode) | e.ModeSwitch(mode=mode):
                self.mode = mode
            case e.Jump(progress=progress):
                self.mode = progress.mode
            case e.UserMessage() if shown:
                self._queued[event.uuid] = None
                self.print(Text())
        if not shown:
            self._transcript.note(event)
            return
        for part in self._transcript.render(event):
            self.print(part)

    def print(self, content: RenderableType) -> None:
        if not self._unprinted:
            run_in_terminal(self.flush)
        self._unprinted.append(content)

    def flush(self) -> None:
        parts, self._unprinted = self._unprinted, []
        with self.console:
            for part in parts:
                self.console.print(part)

    def frame(self, *extra: RenderableType) -> str:
        """What is under way, for the lines over the prompt."""
        queued = [Text(f"queued: {line(text, 70)}", "dim") for text in self._queued.values() if text]
        with self.console.capture() as captured:
            self.console.print(self.underway, *queued, *extra, width=max(self.console.width - 1, 1))
        return captured.get()
