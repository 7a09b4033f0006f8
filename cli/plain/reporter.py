"""Reports one turn: the answer on stdout, and all else on stderr."""

import os
import sys
from contextlib import suppress

from rich.text import Text

from vamp.cli.output import say
from vamp.cli.render.console import new_console
from vamp.cli.render.text import clean
from vamp.cli.render.transcript import Transcript
from vamp.cli.render.underway import Underway
from vamp.cli.render.usage import turn_usage
from vamp.client import Session
from vamp.protocol import events as e
from vamp.protocol import live
from vamp.protocol.errors import VampError
from vamp.protocol.parts import Spent


class Reporter:
    def __init__(self, session: Session, *, animate: bool, echo: bool) -> None:
        self._session, self._echo = session, echo
        self._progress = new_console(sys.stderr)
        self._transcript = Transcript(session.id, markdown=sys.stderr.isatty())
        self._underway = Underway(session.id)
        self._answer = ""  # a reply that calls no tool is the answer, unless the turn goes on
        self._cut_off = False  # then the next reply is the rest of it
        # Until a reply ends, nobody knows which stream it belongs on. With `2>&1` that doesn't matter.
        self._merged = not sys.stderr.isatty() and os.path.sameopenfile(1, 2)
        self._printed = ""  # of the reply under way
        self._live = None
        if animate and sys.stderr.isatty():
            from rich.live import Live

            self._live = Live(
                self._underway, console=self._progress, transient=True, refresh_per_second=12, redirect_stdout=False
            )

    def take(self, update: live.Update) -> None:
        if isinstance(update, live.Reconnecting) and not self._underway.reconnecting:
            self._progress.print(Text("Reconnecting to the service…", "yellow"))
        self._underway.take(update)
        if self._merged:
            self._stream(update)
        if not self._underway.since or self._underway.approvals:
            self.close()
        elif self._live and not self._live.is_started:
            self._live.start()
            self._progress.show_cursor()  # a kill or Ctrl+Z must not leave it hidden
        if isinstance(update, live.Notice):
            self._progress.print(Text(clean(update.text), "yellow"))
        elif isinstance(update, live.Recorded):
            self._event(update.event)
        elif isinstance(update, live.ReplyStarted) and not self._cut_off:
            self._demote_answer()

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def _stream(self, update: live.Update) -> None:
        """Whole lines only, so that an escape sequence is never cut in two."""
        if isinstance(update, live.ReplyStarted):
            self._printed = ""
        elif isinstance(update, live.Text) and "\n" in update.text:
            lines = self._underway.text.removeprefix(self._printed).rpartition("\n")[0]
            self._printed += f"{lines}\n"
            say(lines)

    def _event(self, event: e.Event) -> None:
        parts, own = self._transcript.render(event), event.session == self._session.id
        match event.data:
            case e.AssistantMessage(content=content) if own and self._merged:
                rest, self._printed = content.removeprefix(self._printed).strip("\n"), ""
                parts = [self._transcript.prose(rest)] if rest.strip() else []
            case e.AssistantMessage(content=content, tool_calls=calls, cut_off=cut_off) if own:
                if calls or not self._cut_off:
                    self._demote_answer()
                if not calls:
                    self._answer, parts = self._answer + content, []
                self._cut_off = cut_off
            case e.UserMessage() if not self._echo:
                self._echo, parts = True, []  # the user has just typed it; a later one came from elsewhere
            case e.TurnEnd() if own:
                self._print_answer()
                if self._transcript.turn.spent != Spent():
                    parts.append(Text(turn_usage(self._transcript.turn.spent, session_spent(self._session)), "dim"))
            case e.Check(passed=False):
                self._demote_answer()
        for part in parts:
            self._progress.print(part)

    def _demote_answer(self) -> None:
        if self._answer.strip():
            self._progress.print(self._transcript.prose(self._answer))
        self._answer = ""

    def _print_answer(self) -> None:
        answer, self._answer = self._answer, ""
        if answer.strip() and sys.stdout.isatty():
            from vamp.cli.render.markdown import Prose

            new_console(sys.stdout).print(Prose(answer))
        elif answer.strip():
            say(answer.strip("\n"))


def session_spent(session: Session) -> Spent | None:
    """With its sub-agents', which only the service adds up."""
    with suppress(VampError):
        return session.describe().spent
    return None
