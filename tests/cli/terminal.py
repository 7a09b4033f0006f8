"""A pseudo-terminal to type into."""

import os
import pty
import re
import subprocess
import sys
import termios
import threading
from contextlib import suppress

from tests.support.driver import EXECUTABLE
from tests.support.waiting import PATIENCE, wait_for

CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
TAKE_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Pane:
    def __init__(self, vamp, *args, columns=100, rows=30):
        self._outer, inner = pty.openpty()
        termios.tcsetwinsize(inner, (rows, columns))
        self.modes = termios.tcgetattr(self._outer)
        self.process = subprocess.Popen(
            [sys.executable, "-c", TAKE_TERMINAL, EXECUTABLE, *map(str, args)],
            stdin=inner,
            cwd=vamp.cwd,
            env=vamp.env | {"TERM": "xterm-256color"},
        )
        os.close(inner)
        self.raw, self._seen = b"", 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):
            while chunk := os.read(self._outer, 65536):
                self.raw += chunk

    @property
    def text(self):
        """All that was ever printed, without its escape codes."""
        return CODES.sub("", self.raw.decode(errors="replace"))

    def type(self, keys):
        os.write(self._outer, keys.encode())

    def expect(self, text):
        """Waits for `text` to be printed after what was last expected."""
        try:
            wait_for(lambda: text in self.text[self._seen :], repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}. The terminal got:\n{self.text[-3000:]}") from None
        self._seen = self.text.index(text, self._seen) + len(text)

    def wait(self):
        status = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        assert "Traceback" not in self.text, self.text
        assert termios.tcgetattr(self._outer) == self.modes
        return status

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._outer)
