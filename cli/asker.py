"""Puts a turn's approvals to the person at the terminal, or says how to answer from another shell."""

import os
import select
import sys
import termios
from typing import NamedTuple

from vamp.cli.chat import Chat, Line
from vamp.cli.output import tell
from vamp.protocol.errors import VampError


class Answer(NamedTuple):
    approved: bool
    reason: str | None = None
    always: bool = False


def parse_answer(text: str) -> Answer | None:
    """Only a bare yes allows, so that a sentence that was meant as a message never does."""
    word, _, reason = " ".join(text.split()).partition(" ")
    word = word.lower()
    if word.rstrip(",:.") in ("n", "no"):
        return Answer(False, reason or None)
    if not reason and word in ("y", "yes", "a", "always"):
        return Answer(True, always=word.startswith("a"))
    return None


def question(kind: str, rules: list[str]) -> str:
    if kind == "plan_approval":
        return "Go ahead? y(es) / n(o) [what to change]: "
    return f"Allow? y(es) / n(o) [reason]{' / a(lways)' if rules else ''}: "


class Asker:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._pending: dict[str, Line] = {}
        self._announced: set[str] = set()
        self.asking: str | None = None

    def take(self, line: Line) -> None:
        """Call it before the line is printed."""
        event = line.get("event", {})
        if event.get("type") == "interrupt_request":
            self._pending[event["data"]["id"]] = event
        elif event.get("type") == "interrupt_response":
            self._pending.pop(event["data"]["id"], None)
        elif event.get("type") == "turn_end":
            self._pending = {id: each for id, each in self._pending.items() if each["sessionId"] != event["sessionId"]}
        if self.asking and self.asking not in self._pending:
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
        data = self._pending[approval]["data"]
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the question is no answer to it
        print(question(data["kind"], data["payload"]["rules"]), end="", file=sys.stderr, flush=True)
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
                self._chat.answer(approval, *answer)
            except VampError as error:
                tell(str(error))


def _at_keyboard() -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()  # a background job would be suspended for reading
    except OSError:
        return True
