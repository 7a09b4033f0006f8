"""The prompt at the bottom of the terminal. It stays there while output scrolls by above it."""

import sys
import time
from collections.abc import Callable, Iterable
from typing import Protocol

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, ThreadedCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, AnyFormattedText, merge_formatted_text
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output.vt100 import Vt100_Output

from vamp.cli.render.text import clean
from vamp.cli.slash.completion import COMPLETABLE, suggest
from vamp.client import Session

QUIET_SECONDS = 1.0


class Owner(Protocol):
    session: Session

    def entered(self, text: str, question: str | None) -> None: ...
    def interrupted(self) -> None: ...
    def escaped(self) -> None: ...


class _Suggestions(Completer):
    def __init__(self, owner: Owner) -> None:
        self._owner = owner

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        for each in suggest(self._owner.session, document.text_before_cursor):
            yield Completion(each.text, -each.replaces, display_meta=each.help)


class Editor:
    """It takes either a message or the answer to one question. The draft waits while a question is open."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self.above = ""  # lines over the prompt, with colours
        self.mark = "❯ "
        self.question: str | None = None  # names what is being asked
        self._wording, self._draft, self._typed_at = "", Document(), 0.0
        self._session: PromptSession[str] = PromptSession(
            self._message,
            multiline=True,
            prompt_continuation="  ",
            history=InMemoryHistory([*map(clean, reversed(owner.session.service.stored.prompts(owner.session.cwd)))]),
            completer=ThreadedCompleter(_Suggestions(owner)),
            complete_while_typing=Condition(lambda: bool(COMPLETABLE.search(self.buffer.text[-1000:]))),
            key_bindings=self._keys(),
            enable_suspend=True,
            erase_when_done=True,
            output=Vt100_Output.from_pty(sys.stdout, enable_bell=False),
        )
        self.app, self.buffer = self._session.app, self._session.default_buffer
        vars(self.app.output)["enable_cpr"] = False  # not every terminal answers, and only a toolbar needs it
        self.app.timeoutlen = self.app.ttimeoutlen = 0.05  # so that Esc acts at once
        self.buffer.on_text_changed += self._note_typing

    async def run(self, started: Callable[[], None]) -> None:
        await self._session.prompt_async(pre_run=started)

    def ask(self, question: str | None, wording: str = "") -> None:
        """Opens, changes or closes the question. It opens only at a pause in typing, so call this until it has."""
        if question == self.question:
            return
        if self.question:
            self._close_question()
            self._typed_at = time.monotonic()  # an answer may be on its way, and is not for the next question
        if question and time.monotonic() - self._typed_at > QUIET_SECONDS:
            self.question, self._wording, self._draft = question, wording, self.buffer.document
            self.buffer.reset()
        self.app.invalidate()

    def set_draft(self, text: str) -> None:
        if self.question:
            self._draft = Document(text)
        else:
            self.buffer.document = Document(text)

    def give_back(self, text: str) -> None:
        """A message that could not be sent. If the user has typed on, it is still in the history."""
        if not self.buffer.text:
            self.set_draft(text)

    def close(self) -> None:
        if self.app.is_running and not self.app.is_done:
            self.app.exit(result="")

    def _close_question(self) -> None:
        self.question = None
        self.buffer.reset(self._draft)

    def _note_typing(self, buffer: Buffer) -> None:
        if buffer.text:
            self._typed_at = time.monotonic()

    def _message(self) -> AnyFormattedText:
        prompt = ("bold ansiyellow", self._wording) if self.question else ("bold ansicyan", self.mark)
        return merge_formatted_text([ANSI(self.above), [prompt]])

    def _enter(self) -> None:
        text, question = self.buffer.text, self.question
        if question:
            self._close_question()
        else:
            self.buffer.reset(append_to_history=True)
        self._typed_at = 0
        self._owner.entered(text, question)

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("enter")
        def enter(event: KeyPressEvent) -> None:
            if self.buffer.document.text_before_cursor.endswith("\\"):
                self.buffer.delete_before_cursor()
                self.buffer.newline(copy_margin=False)
            else:
                self._enter()

        @keys.add("escape", "enter")
        def new_line(event: KeyPressEvent) -> None:
            self.buffer.newline(copy_margin=False)

        @keys.add("c-c")
        @keys.add("<sigint>")
        def interrupt(event: KeyPressEvent) -> None:
            self._owner.interrupted()

        @keys.add("escape")
        def escape(event: KeyPressEvent) -> None:
            if self.buffer.complete_state:
                self.buffer.cancel_completion()
            else:
                self._owner.escaped()

        @keys.add("c-d", filter=Condition(lambda: not self.buffer.text))
        def leave(event: KeyPressEvent) -> None:
            self._owner.entered("/detach", None)

        @keys.add("s-tab", filter=Condition(lambda: not self.buffer.complete_state))
        def switch_mode(event: KeyPressEvent) -> None:
            self._owner.entered("/mode", None)

        return keys
