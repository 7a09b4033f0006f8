"""`vamp` with input or output piped: without a prompt, each line is a message or a command, in turn."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain

from rich.console import RenderableType
from rich.text import Text

from vamp.cli.output import tell
from vamp.cli.plain.greeting import numbered
from vamp.cli.plain.interrupts import stopping_on_interrupt
from vamp.cli.plain.piped import piped_lines, read_piped
from vamp.cli.plain.turn import follow_latest_turn, follow_turn
from vamp.cli.render.console import new_console
from vamp.cli.render.transcript import remark
from vamp.cli.slash.dispatch import submit
from vamp.client import Session
from vamp.protocol.errors import Exit, VampError


def run(session: Session, prompt: str | None) -> int:
    if prompt and not (sys.stdin and sys.stdin.isatty()):
        return Lines(session, iter([prompt]), read_piped()).run()  # what a prompt is about: no line of it is obeyed
    return Lines(session, chain([prompt] if prompt else [], piped_lines())).run()


class Lines:
    def __init__(self, session: Session, lines: Iterator[str], data: str = "") -> None:
        self._session, self._lines, self._data = session, lines, data
        self._console = new_console(sys.stdout)
        self._put_back: list[str] = []
        self._left = False

    def run(self) -> Exit:
        """The status is that of the last turn, or of a later line that failed."""
        for notice in self._session.notices:
            tell(notice)
        status = (
            follow_latest_turn(self._session)
            if self._session.started and self._session.tree().state.turn
            else Exit.DONE
        )
        while status != Exit.STOPPED and not self._left and (line := self._next()) is not None:
            try:
                status = ended if (ended := self._submit(line)) is not None else status
            except VampError as error:
                tell(f"vamp: {error}")
                status = error.status
        if self._session.started:
            tell(f"Resume with: vamp -r {self._session.id}")
        return status

    def _next(self) -> str | None:
        return self._put_back.pop() if self._put_back else next(self._lines, None)

    def _submit(self, line: str) -> Exit | None:
        session = self._session
        before = session.tree().seq if line.lstrip().startswith("/") else None
        with stopping_on_interrupt(session):
            sent = submit(session, self, line, self._data)
        if sent:
            return follow_turn(session, session.turn())
        for event in session.tree().after(before) if before is not None else []:
            if text := remark(event.data):
                self.print(text)
        return None

    def print(self, content: RenderableType) -> None:
        self._console.print(content)

    def pick(self, title: str, choices: Sequence[str]) -> int | None:
        """The next line answers if it is one of the numbers."""
        listing, numbers = numbered(choices)
        self.print(Text.assemble(f"{title}\n", listing))
        if (reply := self._next()) is not None and reply.strip() not in numbers:
            self._put_back.append(reply)
        return numbers.get((reply or "").strip())

    def confirm(self, question: str, *, unasked: bool = False) -> bool:
        return unasked

    def set_draft(self, text: str) -> None:
        self.print(Text(f"Its message was: {text}"))

    def switch(self, session: Session) -> None:
        self._session = session

    def exit(self) -> None:
        self._left = True
