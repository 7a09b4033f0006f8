"""Which encoding a file is in, and whether that is known or only guessed."""

import codecs
from dataclasses import dataclass

from vamp.activities.workspace.files.declarations import HEAD, Declared, codec_named, declared_in

SAMPLE_BYTES = 1 << 20
BOM = "\ufeff"
WITH_BOM = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
# Among all that exist, a short file would be taken for something exotic.
GUESSES = [*WITH_BOM[1:], "cp1252", "cp1251", "koi8_r", "cp932", "euc_jp", "gb18030", "big5", "cp949"]
SEVEN_BIT_SHIFT = b"\x1b$"  # of the ISO 2022 family


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    doubt: str = ""  # why it is only a guess


def is_plain(content: bytes) -> bool:
    """Whether it reads the same whatever is declared, which takes time to look up."""
    return content.isascii() and b"\0" not in content and SEVEN_BIT_SHIFT not in content


def encoding_of(content: bytes, declared: Declared | None = None, *, whole: bool = True) -> Encoding | None:
    """None for a binary file."""
    declared, has_nul = declared or Declared(), b"\0" in content[:SAMPLE_BYTES]

    def fits(name: str) -> bool:
        try:
            return "\0" not in codecs.getincrementaldecoder(name)().decode(content, whole)[:SAMPLE_BYTES]
        except UnicodeError:
            return False

    if marked := next((name for name in WITH_BOM if content.startswith(BOM.encode(name)) and fits(name)), None):
        return Encoding(marked)
    is_utf8 = fits("utf-8")
    own = declared_in(content[:HEAD].decode("latin-1"))
    names = [name for name in (codec_named(declared.by_git), own, codec_named(declared.by_editorconfig)) if name]
    # Almost any bytes decode as UTF-16, so to be believed it needs more than that.
    wide = has_nul or not content or not is_utf8
    names = [_ordered(name) for name in names if wide or not name.startswith(("utf-16", "utf-32"))]
    fitting = next(filter(fits, names), None)
    if is_utf8 and not content.isascii():
        disputed = fitting and "utf-8" not in names
        return Encoding(doubt=f"it is declared to be {fitting}, but reads as UTF-8" if disputed else "")
    if fitting:
        return Encoding(fitting)
    if declared.by_git and not codec_named(declared.by_git):
        doubt = f".gitattributes declares {declared.by_git}, which vamp does not know"
    elif is_utf8 and SEVEN_BIT_SHIFT not in content:
        return Encoding()
    else:
        doubt = f"it is declared to be {names[0]}, but is not" if names else "it is not UTF-8, and nothing declares it"
    guess = "utf-8" if is_utf8 else _guess(content[:SAMPLE_BYTES], has_nul)
    return Encoding(guess, doubt) if guess else None


def _ordered(name: str) -> str:
    """Without a byte order, Python would add a mark of its own."""
    return f"{name}-le" if name in ("utf-16", "utf-32") else name


def _guess(sample: bytes, has_nul: bool) -> str | None:
    from charset_normalizer import from_bytes

    guesses = from_bytes(sample, cp_isolation=GUESSES, preemptive_behaviour=False)
    guess = min(guesses, key=lambda each: (each.chaos, "cp1252" not in each.could_be_from_charset), default=None)
    if has_nul:
        return guess.encoding if guess and "\0" not in str(guess) else None
    return guess.encoding if guess and not guess.encoding.startswith("utf") else "latin-1"
