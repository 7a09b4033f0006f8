"""A file's bytes as text and back, with nothing lost on the way."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

from vamp.activities.base.results import ToolError

SAMPLE_BYTES = 1 << 20
LINE_END = re.compile(r"\r\n|\r|\n")
BOM = "\ufeff"
# Among all that exist, a short file would be taken for something exotic.
OTHER_ENCODINGS = ["utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]


def encoding_of(content: bytes) -> str | None:
    """None for a binary file."""
    sample = content[:SAMPLE_BYTES]
    if b"\0" not in sample:
        with suppress(UnicodeDecodeError):  # valid UTF-8 is never left to a guess
            codecs.utf_8_decode(sample, "strict", len(sample) < SAMPLE_BYTES)
            return "utf_8"
    from charset_normalizer import from_bytes

    guesses = from_bytes(sample, cp_isolation=OTHER_ENCODINGS)
    guess = min(guesses, key=lambda each: (each.chaos, "cp1252" not in each.could_be_from_charset), default=None)
    if b"\0" in sample:
        return guess.encoding if guess and "\0" not in str(guess) else None
    return guess.encoding if guess and not guess.encoding.startswith("utf") else "latin_1"


@dataclass(frozen=True)
class Text:
    body: str = ""  # with its own line ends
    encoding: str = "utf_8"
    bom: str = ""

    @classmethod
    def of(cls, content: bytes) -> Text | None:
        """None unless the text gives the very same bytes back."""
        if not (encoding := encoding_of(content)):
            return None
        with suppress(UnicodeError):
            whole = content.decode(encoding, "surrogateescape")
            if whole.encode(encoding, "surrogateescape") == content:
                return cls(whole.removeprefix(BOM), encoding, BOM * whole.startswith(BOM))
        return None

    def in_style(self, new: str, at: int = 0) -> str:
        """`new`, with the line end that this text uses at that place."""
        end = LINE_END.search(self.body, at) or LINE_END.search(self.body)
        return LINE_END.sub(end[0], new) if end else new

    def encode(self, body: str) -> bytes:
        try:
            return (self.bom + body.removeprefix(self.bom)).encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ToolError(
                f"The file's encoding, {self.encoding}, has no {character!r}. Use an escape, or convert the file."
            ) from None


def printable(text: str) -> str:
    """Undecodable bytes, of a file or of its name, would make a result that cannot be stored."""
    return text.encode(errors="replace").decode()
