"""Reads what is piped into vamp."""

import codecs
import io
import select
import sys
from collections.abc import Iterator

from vamp.cli.output import tell
from vamp.protocol.errors import UsageError

MOST_BYTES = 16 * 2**20
HINT_SECONDS = 3


def read_piped() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if not select.select([sys.stdin], [], [], HINT_SECONDS)[0]:
        tell("Waiting for piped input to end. If there is none, add `< /dev/null`.")
    content = sys.stdin.buffer.read(MOST_BYTES + 1)
    return decode(content).replace("\r\n", "\n")


def piped_lines() -> Iterator[str]:
    """Each line as soon as it is there."""
    if sys.stdin is None:
        return
    stream = sys.stdin.buffer
    assert isinstance(stream, io.BufferedReader)
    if stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        yield from read_piped().split("\n")
    while line := stream.readline(MOST_BYTES + 1):
        yield from decode(line).rstrip("\r\n").split("\r")


def decode(content: bytes) -> str:
    if len(content) > MOST_BYTES:
        raise UsageError(f"Piped input is over {MOST_BYTES >> 20} MB. Save it to a file, and name that in the prompt.")
    if b"\0" not in content:
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            pass
    from charset_normalizer import from_bytes

    if (guess := from_bytes(content).best()) is None:
        raise UsageError("Piped input is not text. Save it to a file, and name that in the prompt with @.")
    return str(guess)
