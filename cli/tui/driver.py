"""Textual's terminal driver, mended where a key or a paste would go wrong."""

import codecs
import os
import select
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

NEW_LINE_KEYS = {"\x1b\r", "\x1b\n", "\x1b[27;2;13~", "\x1b[27;3;13~"}
# Of the Kitty protocol, only unambiguous keys: with text reported as keys too, an input method's phrase is garbled.
KITTY_EVERYTHING, KITTY_KEYS_ONLY = "\x1b[>25u", "\x1b[>1u"


class InputParser(XTermParser):
    """Textual's own reads Alt+Enter as Enter, and what follows an escape code in a paste as keys."""

    _pasted: list[str] | None = None  # in pieces: a terminal hands over a few kilobytes at a time

    def feed(self, data: str) -> Iterator[Message]:
        while data:
            if self._pasted is None:
                keys, marker, data = data.partition(BRACKETED_PASTE_START)
                yield from super().feed(keys) if keys else ()
                self._pasted = [""] if marker else None
            else:
                text, marker, data = (self._pasted.pop() + data).partition(BRACKETED_PASTE_END)
                self._pasted += text[: -len(BRACKETED_PASTE_END)], text[-len(BRACKETED_PASTE_END) :]  # it may be cut
                if marker:
                    yield events.Paste("".join(self._pasted))
                    self._pasted = None

    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[events.Key]:
        if sequence in NEW_LINE_KEYS:
            return [events.Key("alt+enter", None)]
        return super()._sequence_to_key_events(sequence, alt)


class Terminal(LinuxDriver):
    """Bytes that are not UTF-8 do no harm, and neither does a terminal that closes."""

    def write(self, data: str) -> None:
        assert sys.__stdout__
        unwritten = (KITTY_KEYS_ONLY if data == KITTY_EVERYTHING else data).encode(errors="replace")
        with suppress(OSError):
            while unwritten:
                unwritten = unwritten[os.write(sys.__stdout__.fileno(), unwritten) :]

    def run_input_thread(self) -> None:
        parser, decode = InputParser(), codecs.getincrementaldecoder("utf-8")("replace").decode
        with suppress(OSError):
            while not self.exit_event.is_set():
                arrived = select.select([self.fileno], [], [], 0.11)[0]
                if arrived and not (data := os.read(self.fileno, 1 << 16)):
                    break
                for event in parser.feed(decode(data)) if arrived else parser.tick():
                    self.process_message(event)
        if not self.exit_event.is_set():
            self._app.call_later(self._app.exit)
