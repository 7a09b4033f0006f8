"""Makes text from models, tools and files safe to show. It imports no Rich."""

import re

_SEQUENCE = re.compile(
    r"\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]"  # colours, cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)"  # titles, links, the clipboard
    r"|\x1b\([0-B]"  # character sets
)
# Besides controls: what reorders text on screen, and halves of characters, which cannot be written.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def clean(text: str) -> str:
    """Drops escape sequences, and marks any other control character. Newlines and tabs stay."""
    return _UNSAFE.sub("\ufffd", _SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def exact(text: str) -> str:
    """Spells control characters out. For what a person approves, where dropping a sequence could hide a command."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def line(text: str, length: int = 200) -> str:
    """`text` as one clean line of at most `length` characters."""
    joined = " ".join(clean(text[: length * 8]).split())
    return joined if len(joined) <= length else joined[: length - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
