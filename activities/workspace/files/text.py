"""A file's bytes as text and back, with nothing lost on the way."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.aligning import origins
from vamp.activities.workspace.files.declarations import Declared, declared_in
from vamp.activities.workspace.files.encodings import BOM, Encoding, encoding_of

LINE_END = re.compile(r"\r\n|\r|\n")
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_WANTS_BOM = re.compile(r"(?i)utf-?(16|32)|.*-bom")


@dataclass(frozen=True)
class Text:
    body: str = ""  # with its own line ends
    encoding: Encoding = field(default_factory=Encoding)
    bom: str = ""

    @classmethod
    def of(cls, content: bytes, declared: Declared | None = None) -> Text | None:
        """None unless the text gives the very same bytes back."""
        if not (encoding := encoding_of(content, declared)):
            return None
        with suppress(UnicodeError):
            whole = content.decode(encoding.name, "surrogateescape")
            if whole.encode(encoding.name, "surrogateescape") == content:
                return cls(whole.removeprefix(BOM), encoding, BOM * whole.startswith(BOM))
        return None

    @classmethod
    def new(cls, declared: Declared) -> Text:
        wide = (declared.by_editorconfig or "").startswith("utf-16") and not declared.by_git
        marked = wide or _WANTS_BOM.fullmatch(declared.by_git or declared.by_editorconfig or "")
        return cls("", encoding_of(b"", declared) or Encoding(), BOM * bool(marked))

    def encode(self, body: str) -> bytes:
        """A text that declares another encoding than it did is converted. A guess is never written."""
        encoding = self.encoding
        if not (self.bom or encoding.name.startswith(("utf-16", "utf-32"))):
            own = declared_in(body)
            carries_a_guess = encoding.doubt and _foreign(body) & _foreign(self.body)
            if own and own != declared_in(self.body) and not carries_a_guess:
                encoding = Encoding(own)
        if encoding.doubt and (added := _foreign(body) - _foreign(self.body)):
            raise ToolError(
                f"The file's encoding is uncertain: {encoding.doubt}. So {next(iter(added))[:20]!r} was not written, "
                "and nothing was changed. Keep new text to ASCII, or first declare the encoding (a coding comment, or "
                "working-tree-encoding in .gitattributes), or convert the file with iconv."
            )
        try:
            return (self.bom + body.removeprefix(self.bom)).encode(encoding.name, "surrogateescape")
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ToolError(
                f"The file's encoding, {encoding.name}, has no {character!r}. Use an escape, or convert the file."
            ) from None


def in_style(body: str, start: int, end: int, new: str) -> str:
    """What takes the place of `body[start:end]`. A line keeps its end, and a new one takes its neighbour's."""
    if not LINE_END.search(new) or not (next_end := LINE_END.search(body, end) or LINE_END.search(body)):
        return new
    ends = LINE_END.findall(body, start, end) or [next_end[0]]
    if len({*ends, next_end[0]}) == 1:
        return LINE_END.sub(next_end[0], new)
    old_lines, (*lines, rest) = LINE_END.split(body[start:end]), LINE_END.split(new)
    ends.append(next_end[0] if old_lines[-1] and end < len(body) else ends[-1])
    return "".join(line + ends[at] for line, at in zip(lines, origins(old_lines, [*lines, rest]), strict=False)) + rest


def printable(text: str) -> str:
    """Undecodable bytes, of a file or of its name, would make a result that cannot be stored."""
    return text.encode(errors="replace").decode()


def _foreign(text: str) -> Counter[str]:
    """Its runs of characters whose bytes depend on the encoding."""
    return Counter(_NOT_ASCII.findall(text))
