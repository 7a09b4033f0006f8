"""Puts a turn's approvals to the person at the terminal, or says how to answer from another shell."""

import os
import select
import sys
import termios

from vamp.cli.output import tell
from vamp.cli.render.answers import parse_answer, question
from vamp.client import Session
from vamp.protocol import events as e
from vamp.protocol.errors import VampError


class Asker:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._pending: dict[str, tuple[str, e.InterruptRequest]] = {}  # each with its session
        self._announced: set[str] = set()
        self.asking: str | None = None

    def take(self, event: e.Event) -> None:
        """Call it before the event is printed."""
        match data := event.data:
            case e.InterruptRequest():
                self._pending[data.id] = event.session, data
            case e.InterruptResponse():
                self.withdraw(data.id)
            case e.TurnEnd():
                for approval in [id for id, (session, _) in self._pending.items() if session == event.session]:
                    self.withdraw(approval)

    def withdraw(self, approval: str) -> None:
        self._pending.pop(approval, None)
        if self.asking == approval:
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            self.asking = None
            tell("")

    def attend(self) -> None:
        """Asks about the oldest pending approval, and takes an answer if one has been typed. It never waits."""
        if self.asking:
            if select.select([sys.stdin], [], [], 0)[0]:
                self._answer(self.asking, os.read(sys.stdin.fileno(), 65536).decode(errors="replace"))
            return
        for approval in self._pending:
            if approval in self._announced:
                continue
            if _at_keyboard():
                self._ask(approval)
                return
            self._announce(approval)

    def _ask(self, approval: str) -> None:
        _, request = self._pending[approval]
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the question is no answer to it
        print(question(request.kind, request.payload.rules), end="", file=sys.stderr, flush=True)
        self.asking = approval

    def _announce(self, approval: str) -> None:
        self._announced.add(approval)
        tell(f"Waiting. Answer from any shell:\n  vamp approve {approval}\n  vamp deny {approval} --reason TEXT")

    def _answer(self, approval: str, typed: str) -> None:
        self.asking = None
        if not typed:
            tell("")
            self._announce(approval)
        elif answer := parse_answer(typed):
            del self._pending[approval]
            try:
                self._session.answer(approval, *answer)
            except VampError as error:
                tell(str(error))


def _at_keyboard() -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()  # a background job would be suspended for reading
    except OSError:
        return True
