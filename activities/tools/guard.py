"""A program that runs a server, and ends all that the server started once it or the worker is gone.

Arguments: the worker's process id, then the server's command line.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

POLL_SECONDS = 0.1
GRACE_SECONDS = 0.5  # well under what the SDK gives this program
PR_SET_CHILD_SUBREAPER = 36


def main(worker: int, command: list[str]) -> None:
    if sys.platform == "linux":  # adopts processes that detach, so that they are still found
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        hint = " Put its arguments in `args`." if " " in command[0] else ""
        sys.exit(f"Cannot run `{command[0]}`: {error.strerror}.{hint}")
    os.closerange(0, 2)  # the pipes are the server's alone
    while not signals and os.getppid() == worker and not has_ended(server.pid):
        time.sleep(POLL_SECONDS)
    end_descendants()
    os.killpg(os.getpid(), signal.SIGKILL)


def has_ended(server: int) -> bool:
    """Reaps adopted processes on the way."""
    while ended := os.waitpid(-1, os.WNOHANG)[0]:
        if ended == server:
            return True
    return False


def end_descendants() -> None:
    doomed: set[psutil.Process] = set()
    for end in psutil.Process.terminate, psutil.Process.kill:
        doomed.update(psutil.Process().children(recursive=True))
        for process in doomed:
            with suppress(psutil.Error):
                end(process)
        doomed = set(psutil.wait_procs(doomed, GRACE_SECONDS)[1])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
