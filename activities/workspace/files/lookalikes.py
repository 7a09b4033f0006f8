"""Text that looks the same as what the model quoted: other indentation, spaces, quotes or dashes."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise, zip_longest
from math import gcd

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.aligning import edits_between, origins
from vamp.activities.workspace.files.text import LINE_END

ANY_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
SPACES = " \t\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000"
KINDS = ("'\u2018\u2019\u201a\u201b", '"\u201c\u201d\u201e\u201f', "-\u2010\u2011\u2012\u2013\u2014\u2212")
_SPACE = f"[{SPACES}]"
_PIECE = re.compile(rf"(?s){_SPACE}+|.")
_SPACE_RUN = re.compile(f"{_SPACE}+")
_PLAIN = {ord(each): kind[0] for kind in KINDS for each in kind}
_NAMES = {"\t": "a tab", " ": "a space", "": "the end of the line"}


def plain(line: str) -> str:
    """The same for all lines that look alike."""
    return _SPACE_RUN.sub(" ", line.strip(SPACES)).translate(_PLAIN)


def pattern_for(lines: list[str]) -> str:
    """It takes in the file's indentation and trailing spaces wherever the quote has a line end or a space."""
    cores = ["".join(map(_alike, _PIECE.findall(line.strip(SPACES)))) for line in lines]
    indented = rf"(?<!{_SPACE})(?:(?<![^\r\n])|(?={_SPACE})){_SPACE}*+" if _indent(lines[0]) else ""
    lead = indented or (rf"(?<!{_SPACE}){_SPACE}*+" if not lines[0] else "")
    body = f"{_SPACE}*+{ANY_LINE_END}{_SPACE}*+".join(cores)
    body = body if lines[-1] else body.removesuffix(f"{_SPACE}*+")  # the next line's indentation is no part of it
    trailing = rf"(?:{_SPACE}++|(?![^\r\n]))" if cores[-1] and lines[-1][-1] in SPACES else ""
    return lead + body + trailing


def adapted(quoted: list[str], found: list[str], wanted: list[str], body: str) -> list[str]:
    """`wanted`, which was written to follow `quoted`, with the characters and indentation of `found`."""
    known: dict[str, set[str]] = {}
    for theirs, own in zip(quoted, found, strict=True):
        if theirs.strip(SPACES):
            known.setdefault(_indent(theirs), set()).add(_indent(own))
    lines: list[str] = []
    for line, at in zip(wanted, origins(quoted, wanted), strict=True):
        indent, core = _indent(line), line.strip(SPACES)
        if line == quoted[at] and (core or not _is_joint(at, quoted, len(lines), wanted)):
            lines.append(found[at])
        elif not core:
            lines.append(line)
        else:
            same = indent == _indent(quoted[at]) and len(known.get(indent, ())) == 1
            own = _indent(found[at]) if same and quoted[at].strip(SPACES) else _moved(indent, known, wanted, body)
            kept = _with_own_characters(quoted[at].strip(SPACES), found[at].strip(SPACES), core)
            lines.append(own + kept + line[len(line.rstrip(SPACES)) :])
    return lines


def difference(quoted: list[str], found: list[str], first_line: int) -> str:
    """The first, named so that it can be seen."""
    for number, (theirs, own) in enumerate(zip(quoted, found, strict=False), first_line):
        if theirs == own:
            continue
        if _indent(theirs) != _indent(own) and theirs.strip(SPACES) and own.strip(SPACES):
            return f"line {number} is indented by {_amount(own)}, not {_amount(theirs)}"
        pairs = enumerate(zip_longest(theirs, own, fillvalue=""), 1)
        column, (given, real) = next((column, pair) for column, pair in pairs if pair[0] != pair[1])
        return f"line {number} has {_name(real)} at column {column}, not {_name(given)}"
    return "the file ends sooner"


def inexact(differences: list[str]) -> str:
    """For a report."""
    return f" The match was not exact: {'; '.join(differences)}. The file's own characters stay." * bool(differences)


def _is_joint(at: int, quoted: list[str], index: int, wanted: list[str]) -> bool:
    """An empty first or last piece is no line of its own, unless it stays first or last."""
    return (at == 0) != (index == 0) or (at == len(quoted) - 1) != (index == len(wanted) - 1)


def _alike(piece: str) -> str:
    if piece[0] in SPACES:
        return f"{_SPACE}++"
    return next((f"[{kind}]" for kind in KINDS if piece in kind), re.escape(piece))


def _with_own_characters(quoted: str, found: str, wanted: str) -> str:
    """`quoted` and `found` have the same number of pieces, since one matched the other."""
    theirs, own, new = (_PIECE.findall(text) for text in (quoted, found, wanted))
    pieces, at = list[str](), 0
    for old_start, old_end, new_start, new_end in edits_between(theirs, new):
        pieces += own[at:old_start] + new[new_start:new_end]
        at = old_end
    return "".join(pieces + own[at:])


def _moved(indent: str, known: dict[str, set[str]], wanted: list[str], body: str) -> str:
    """The file's indentation for one of the model's."""
    if all(owns == {theirs} for theirs, owns in known.items()):
        return indent
    pairs = sorted(((theirs, own) for theirs, owns in known.items() for own in owns), key=lambda pair: len(pair[0]))
    if all(len(a) < len(c) and len(b) < len(d) for (a, b), (c, d) in pairwise(pairs)):  # the same nesting
        theirs, own = next((pair for pair in reversed(pairs) if len(pair[0]) <= len(indent)), pairs[0])
        step, own_step = _steps(pairs, wanted, body)
        levels, rest = divmod(len(indent) - len(theirs), step)
        if levels >= 0 and not (rest and "\t" in indent):
            return own + own_step * levels + " " * rest
        if not rest and own.endswith(own_step * -levels):
            return own.removesuffix(own_step * -levels)
    raise ToolError("the indentation of the new lines would be a guess. Quote it exactly")


def _steps(pairs: list[tuple[str, str]], wanted: list[str], body: str) -> tuple[int, str]:
    """One level of indentation: its width in the model's text, and its characters in the file."""
    (theirs, own), *deeper = pairs
    if deeper:
        step, own_step = len(deeper[0][0]) - len(theirs), deeper[0][1][len(own) :]
        common = gcd(step, len(own_step))
        return step // common, own_step[: len(own_step) // common]
    indents = [_indent(line) for line in wanted if line.strip(SPACES)]
    file_step = _usual_step([_indent(line) for line in LINE_END.split(body) if line.strip(SPACES)])
    if "\t" in theirs + "".join(indents):
        return 1, "\t" if "\t" in own else file_step or "    "
    if "\t" in (own or file_step):
        return (len(theirs) // len(own) if own else 0) or len(_usual_step([theirs, *indents])) or 4, "\t"
    return 1, " "


def _usual_step(indents: list[str]) -> str:
    steps = Counter(inner[len(outer) :] for outer, inner in pairwise(indents) if len(inner) > len(outer))
    return next((step for step, _ in steps.most_common(1)), "")


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(SPACES))]


def _amount(line: str) -> str:
    kinds = {"\t": "tab", " ": "space"}
    counts = Counter(kinds.get(each) or unicodedata.name(each).lower() for each in _indent(line))
    return " and ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items()) or "nothing"


def _name(character: str) -> str:
    if character in _NAMES or (character.isascii() and character.isprintable()):
        return _NAMES.get(character) or repr(character)
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
