"""Gives a command a terminal. What is typed goes through a file in the spool, so both outlive the worker."""

import asyncio
import shlex
import time

from vamp.activities.base.journal import Operation
from vamp.activities.sandbox.running import Running

COLUMNS, ROWS = 200, 50
QUIET_SECONDS = 0.5  # without output, after which a program counts as waiting for input
POLL_SECONDS = 0.02

# `script` is util-linux's or BSD's. The runner names the file of keys.
_ON_A_TERMINAL = """command -v script >/dev/null || {{ echo 'tty=true needs the program `script`.'; exit 127; }}
exec 3< <(exec tail -c +1 -f "$VAMP_KEYS" 2>/dev/null); typist=$!
export SHELL=$BASH; inner={inner}
if [[ $OSTYPE == darwin* ]]; then script -q /dev/null "$BASH" -c "$inner"; else script -qefc "$inner" /dev/null; fi <&3
status=$?; kill $typist; exit $status"""


def on_a_terminal(script: str) -> str:
    return _ON_A_TERMINAL.format(inner=shlex.quote(f"stty cols {COLUMNS} rows {ROWS}; {script}"))


def type_into(job: Running, operation: Operation, text: str) -> None:
    """A retry writes the same bytes in the same place."""
    if (place := operation.recall("keys")) is None:
        operation.note("keys", place := job.ticket.size("keys"))
    job.ticket.overwrite("keys", text.encode(errors="replace"), place)


async def until_quiet(job: Running, since: int, seconds: float) -> None:
    """Until it ends, or has printed past `since` and then paused."""
    size, deadline = since, time.monotonic() + seconds
    quiet_at = deadline
    while time.monotonic() < min(quiet_at, deadline) and not await job.check():
        if (now := job.printed().size) > size:
            size, quiet_at = now, time.monotonic() + QUIET_SECONDS
        await asyncio.sleep(POLL_SECONDS)


def as_shown(output: str) -> str:
    """The text that a terminal is left with, once prompts and progress bars have redrawn themselves."""
    import pyte

    class Screen(pyte.Screen):
        def erase_in_line(self, how: int = 0, private: bool = False) -> None:
            """pyte's own fills every column, and this screen is so wide that no line wraps."""
            row, at = self.buffer[self.cursor.y], self.cursor.x
            for column in [each for each in row if how == 2 or (each <= at if how else each >= at)]:
                del row[column]

    screen = Screen(max(len(output), 1), output.count("\n") + ROWS)
    screen.set_mode(pyte.modes.LNM)
    pyte.Stream(screen).feed(output)
    rows = (screen.buffer[row] for row in range(max(screen.buffer, default=0) + 1))
    lines = ("".join(row[column].data for column in range(max(row, default=-1) + 1)) for row in rows)
    return "\n".join(line.rstrip() for line in lines).strip("\n")
