"""Keeps what a server writes to stderr, without the keys that it was given."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from vamp.settings.home import private_dir

MOST_BYTES = 10 << 20  # then the file starts afresh
PIECE = 1 << 16
KEPT_LINES = 40


class ServerLog:
    def __init__(self, file: Path, hide: Callable[[str], str]) -> None:
        self._file, self._hide = file, hide
        self._unfinished = b""
        self._last: deque[str] = deque(maxlen=KEPT_LINES)

    @contextmanager
    def pipe(self) -> Generator[TextIO]:
        loop, (source, sink) = asyncio.get_running_loop(), os.pipe()
        os.set_blocking(source, False)
        loop.add_reader(source, self._read, source)
        with open(sink, "w") as stream:
            try:
                yield stream
            finally:
                loop.remove_reader(source)
                self._read(source)
                self._write(self._unfinished)
                os.close(source)

    def last_words(self) -> str:
        """A clause with the line that most likely says why the server exited."""
        if not self._last:
            return ""
        line = next((each for each in reversed(self._last) if "error:" in each.lower()), self._last[-1])
        return f' after "{line}". Its log is {self._file}'

    def _read(self, source: int) -> None:
        with suppress(BlockingIOError):
            text = self._unfinished + os.read(source, PIECE)
            # Whole lines, so that no key is split between two pieces.
            end = text.rfind(b"\n") + 1 or (len(text) if len(text) > PIECE else 0)
            self._unfinished = text[end:]
            self._write(text[:end])

    def _write(self, raw: bytes) -> None:
        if text := self._hide(raw.decode(errors="replace")):
            self._last.extend(line.strip()[:300] for line in text.splitlines() if line.strip())
            with suppress(OSError):
                private_dir(self._file.parent)
                self._file.touch(0o600)
                with self._file.open("ab" if self._file.stat().st_size < MOST_BYTES else "wb") as log:
                    log.write(text.encode())
