"""The `vamp` command."""

import gc
import io
import sys

from vamp.cli.output import describe_error, tell
from vamp.protocol.errors import Exit, VampError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace", line_buffering=True)
    gc.set_threshold(50_000)  # at the default, collections take half the time of reading a long session
    try:
        from vamp.cli.app import run_app  # after the threshold, and where Ctrl+C is caught

        status = run_app()
    except VampError as error:
        tell(f"vamp: {error}")
        status = error.status
    except KeyboardInterrupt:
        status = Exit.STOPPED
    except OSError as error:
        tell(f"vamp: {describe_error(error)}")
        status = Exit.FAILED
    sys.exit(int(status))
