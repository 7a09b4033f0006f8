"""Textual's terminal driver, mended where a key or a paste would go wrong."""

import codecs
import os
import re
import select
import signal
import sys
import threading
from collections import deque
from contextlib import suppress
from copy import copy
from functools import partial

from textual import events
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
STAND_IN = "\ue000"  # is pasted in place of a paste
NEW_LINE_KEYS, ALT_ENTER = re.compile(r"\x1b(?:[\r\n]|\[27;[23];13~)"), "\x1b[13;3u"
# Of the Kitty protocol, only unambiguous keys: with text reported as keys too, an input method's phrase is garbled.
KITTY_EVERYTHING, KITTY_KEYS_ONLY = "\x1b[>25u", "\x1b[>1u"


class InputFilter:
    """Textual would read Alt+Enter as Enter, and what follows an escape code in a paste as keys."""

    def __init__(self) -> None:
        self.pastes: deque[str] = deque()  # one for each stand-in
        self._pasted: list[str] | None = None  # in pieces: a terminal hands over a few kilobytes at a time

    def feed(self, data: str) -> str:
        passed = ""
        while data:
            if self._pasted is None:
                keys, marker, data = data.partition(PASTE_START)
                passed += NEW_LINE_KEYS.sub(ALT_ENTER, keys)
                self._pasted = [""] if marker else None
            else:
                text, marker, data = (self._pasted.pop() + data).partition(PASTE_END)
                self._pasted += text[: -len(PASTE_END)], text[-len(PASTE_END) :]  # it may be cut
                if marker:
                    self.pastes.append("".join(self._pasted))
                    passed, self._pasted = passed + PASTE_START + STAND_IN + PASTE_END, None
        return passed


def write_to_terminal(data: str) -> None:
    assert sys.__stdout__
    unwritten = data.encode(errors="replace")
    with suppress(OSError):
        while unwritten:
            unwritten = unwritten[os.write(sys.__stdout__.fileno(), unwritten) :]


class Terminal(LinuxDriver):
    """Bytes that are not UTF-8 do no harm, and neither does a terminal that closes."""

    def write(self, data: str) -> None:
        write_to_terminal(KITTY_KEYS_ONLY if data == KITTY_EVERYTHING else data)

    def run_input_thread(self) -> None:
        """Textual reads from a pipe, which has the terminal's input once it is filtered."""
        reader, input = copy(self), InputFilter()
        reader.fileno, writing = os.pipe()
        vars(reader)["process_message"] = partial(self._deliver, input)
        passing = threading.Thread(target=self._pass_on, args=(input, writing), daemon=True)
        passing.start()
        try:
            LinuxDriver.run_input_thread(reader)
        finally:
            os.close(reader.fileno)
        passing.join()

    def _pass_on(self, input: InputFilter, writing: int) -> None:
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        with suppress(OSError), open(writing, "wb") as pipe:
            while not self.exit_event.is_set():
                if select.select([self.fileno], [], [], 0.1)[0]:
                    if not (data := os.read(self.fileno, 1 << 16)):
                        break
                    pipe.write(input.feed(decode(data)).encode())
                    pipe.flush()
        if not self.exit_event.is_set():
            os.kill(os.getpid(), signal.SIGHUP)

    def _deliver(self, input: InputFilter, message: Message) -> None:
        stands_in = isinstance(message, events.Paste) and message.text == STAND_IN and input.pastes
        self.process_message(events.Paste(input.pastes.popleft()) if stands_in else message)
