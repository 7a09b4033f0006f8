"""`vamp --plain` on a terminal. Typing during a turn steers it."""

import asyncio
import queue
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from vamp.cli.output import describe_error
from vamp.cli.plain.editor import Editor
from vamp.cli.plain.greeting import farewell, greeting, numbered
from vamp.cli.plain.reporter import session_spent
from vamp.cli.plain.scrollback import Scrollback
from vamp.cli.render import answers
from vamp.cli.render.text import clean
from vamp.cli.slash.dispatch import submit
from vamp.client import Session
from vamp.protocol import live
from vamp.protocol.errors import Exit, VampError

FRAME_SECONDS = 0.08
COMMANDS_QUESTION = "command"


def run(session: Session, prompt: str | None) -> int:
    terminal = Terminal(session)
    terminal.screen.console.print(greeting(session))
    with suppress(EOFError):
        asyncio.run(terminal.main(prompt))
    terminal.session.unwatch()
    terminal.screen.flush()
    terminal.screen.console.print(farewell(terminal.session, running=bool(terminal.screen.underway.since)))
    return terminal.status


class Terminal:
    """The event loop draws. What the user enters runs in order on one thread, which sees this as its `View`."""

    def __init__(self, session: Session) -> None:
        self.session, self.status = session, Exit.DONE
        self.screen, self._editor = Scrollback(), Editor(self)
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._asking: str | None = None  # for a command
        self._answered: set[str] = set()
        self._busy = self._stopping = False
        self._opened = 0  # counts switches, so that what the last session still sends is dropped

    async def main(self, prompt: str | None) -> None:
        self._on_loop = asyncio.get_running_loop().call_soon_threadsafe
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._editor.close)  # restores the terminal
        self.session.service.on_notice = lambda text: self.print(Text(clean(text), "yellow"))
        self._jobs.put(partial(self.switch, self.session))
        self._jobs.put(partial(self._submit, prompt or ""))

        def start() -> None:
            threading.Thread(target=self._work, daemon=True).start()
            self._editor.app.create_background_task(self._animate())

        await self._editor.run(start)

    def _post(self, action: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._on_loop(action)
            self._on_loop(self._ask)

    # On the event loop.

    async def _animate(self) -> None:
        while True:
            self._ask()
            self._stopping &= self._busy or bool(self.screen.underway.since)
            waiting = self._busy and not (self._asking or self.screen.underway.since)
            above = self.screen.frame(*[Text("Working…", "dim")] * waiting)
            mark = "plan ❯ " if self.session.flags.get("mode", self.screen.mode) == "plan" else "❯ "
            if (above, mark) != (self._editor.above, self._editor.mark):
                self._editor.above, self._editor.mark = above, mark
                self._editor.app.invalidate()
            await asyncio.sleep(FRAME_SECONDS)

    def _ask(self) -> None:
        pending = (request for id, (_, request) in self.screen.underway.approvals.items() if id not in self._answered)
        if self._asking:
            self._editor.ask(COMMANDS_QUESTION, self._asking)
        elif request := next(pending, None):
            self._editor.ask(request.id, answers.question(request.kind, request.payload.rules))
        else:
            self._editor.ask(None)

    def entered(self, text: str, question: str | None) -> None:
        if question == COMMANDS_QUESTION:
            self._asking = None
            self._replies.put(text.strip())
        elif question and (answer := answers.parse_answer(text)):
            self._answered.add(question)
            self._aside(partial(self._answer, question, answer))
        elif question and text.strip() and not text.startswith("/"):
            self.screen.print(Text(f"That is no answer. To refuse and say why: n {clean(text)}", "yellow"))
        elif text.strip():
            self._stopping = False
            self._jobs.put(partial(self._submit, text))
        self._ask()

    def interrupted(self) -> None:
        if not self._stopping and (self._asking or self._busy or self.screen.underway.since):
            self.escaped()
        elif self._editor.buffer.text:
            self._editor.buffer.reset(append_to_history=True)
        else:
            self.status = Exit.STOPPED
            self.exit()

    def escaped(self) -> None:
        if self._asking:
            self.entered("", COMMANDS_QUESTION)
        elif not self._stopping and (self._busy or self.screen.underway.since):
            self._stopping = True
            self._aside(self._stop)
            if self._busy:  # a message may be on its way, and start a turn after that stop
                self._jobs.put(self._stop)

    def _aside(self, job: Callable[[], object]) -> None:
        """For what must not wait behind a slow command."""
        threading.Thread(target=self._attempt, args=(job,), daemon=True).start()

    # On other threads.

    def _work(self) -> None:
        while True:
            job = self._jobs.get()
            self._busy = True
            self._attempt(job)
            self._busy = False

    def _attempt(self, job: Callable[[], object]) -> None:
        try:
            job()
        except Exception as error:  # the prompt outlives any command
            self.print(Text(describe_error(error), "red"))

    def _submit(self, text: str) -> None:
        if text.startswith("/") and text not in ("/detach", "/mode"):
            self.print(Text(f"\n{clean(text)}", "bold cyan"))
        try:
            if sent := submit(self.session, self, text):
                self._post(partial(self.screen.expect, sent.id, text))
        except VampError:
            if not text.startswith(("/", "!")):
                self._post(partial(self._editor.give_back, text))
            raise

    def _answer(self, approval: str, answer: answers.Answer) -> None:
        try:
            self.session.answer(approval, *answer)
        except VampError:
            self._answered.discard(approval)
            raise

    def _stop(self) -> None:
        try:
            self.session.stop()
        except VampError:
            self._stopping = False
            raise

    def _receive(self, opened: int, update: live.Update) -> None:
        event = update.event if isinstance(update, live.Recorded) else None
        spent = session_spent(self.session) if event and event.type == "turn_end" else None

        def show() -> None:
            if opened == self._opened:
                self.screen.take(update, spent)
                if event:
                    self._editor.above = ""

        self._post(show)

    def _reply(self, wording: str) -> str:
        self._asking = wording
        return self._replies.get()

    def print(self, content: RenderableType) -> None:
        self._post(partial(self.screen.print, content))

    def pick(self, title: str, choices: Sequence[str]) -> int | None:
        listing, numbers = numbered(choices)
        self.print(listing)
        while (reply := self._reply(f"{title} Its number, or nothing: ")) and reply not in numbers:
            self.print(Text(f"There is no number {clean(reply)}.", "yellow"))
        return numbers.get(reply)

    def confirm(self, question: str, *, unasked: bool = False) -> bool:
        return self._reply(f"{question} y(es) / N(o): ").lower() in ("y", "yes")

    def set_draft(self, text: str) -> None:
        self._post(partial(self._editor.set_draft, text))

    def switch(self, session: Session) -> None:
        self.session.unwatch()
        self.session, self._opened, tree = session, self._opened + 1, session.tree()
        path = tree.path() if tree.events else []
        self._post(partial(self.screen.start, session.id, path))
        session.watch(partial(self._receive, self._opened), tree.seq)

    def exit(self) -> None:
        self._post(self._editor.close)
