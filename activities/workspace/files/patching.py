"""Finds where a patch's hunks go, and applies them."""

import re
from dataclasses import dataclass

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.lookalikes import adapted, difference, plain
from vamp.activities.workspace.files.patch_format import Hunk
from vamp.activities.workspace.files.replacing import MOST_PLACES, closest
from vamp.activities.workspace.files.text import LINE_END, in_style

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")


@dataclass(frozen=True)
class _Place:
    start: int
    end: int
    rivals: list[int]  # where else it could start


def patched(body: str, hunks: list[Hunk]) -> tuple[str, list[str]]:
    """The new body, and how the file differed wherever a hunk matched only nearly."""
    # A patch is made of whole lines, so a last line without an end borrows one.
    borrowed = in_style(body, len(body), len(body), "\n") * (body[-1:] not in "\r\n")
    whole_lines = _LINE.findall(body + borrowed)
    lines = [line.rstrip("\r\n") for line in whole_lines]
    places = _places(body, lines, hunks)
    pieces, forgiven, at, offset = list[str](), list[str](), 0, 0
    for hunk, place in sorted(zip(hunks, places, strict=True), key=lambda pair: (pair[1].start, pair[1].end)):
        if place.start < at:
            raise ToolError(f"Two hunks overlap at line {place.start + 1}.")
        quoted, found, wanted = hunk.side("-"), lines[place.start : place.end], hunk.side("+")
        if quoted != found:
            forgiven.append(unlike := difference(quoted, found, place.start + 1))
            try:
                wanted = adapted([*quoted, ""], [*found, ""], [*wanted, ""], body)[:-1]
            except ToolError as error:
                raise ToolError(f"A hunk nearly matches, but {unlike}, and {error}.") from None
        kept, old = "".join(whole_lines[at : place.start]), "".join(whole_lines[place.start : place.end])
        start, offset, at = offset + len(kept), offset + len(kept) + len(old), place.end
        pieces += [kept, in_style(body + borrowed, start, offset, "".join(f"{line}\n" for line in wanted))]
    new = "".join(pieces + whole_lines[at:])
    return re.sub(rf"(?:{LINE_END.pattern})\Z", "", new) if borrowed else new, forgiven


def _places(body: str, lines: list[str], hunks: list[Hunk]) -> list[_Place]:
    """Each hunk goes to the first place after the one before. One with no `@@` line must have no other."""
    places, cursor = list[_Place](), 0
    plains = list(map(plain, lines))
    for number, hunk in enumerate(hunks, 1):
        quoted, floor = hunk.side("-"), cursor
        for index, anchor in enumerate(map(plain, hunk.anchors)):
            # Hunks in one function each name it, so its line may lie behind.
            order = [*range(floor + bool(index), len(lines)), *reversed(range(floor))]
            found = [at for at in order if plains[at] == anchor] or [at for at in order if anchor in plains[at]]
            if not found:
                raise ToolError(f"The line `{anchor}`, which hunk {number} names after @@, is not there.")
            floor = found[0]
        if not quoted:
            starts = [floor + 1 if hunk.anchors and not hunk.at_end else len(lines)]
        else:
            lowest = len(lines) - len(quoted) if hunk.at_end else max(floor, cursor)
            starts = _starts(lines, plains, quoted, lowest)
            if not starts and len(starts := _starts(lines, plains, quoted, floor * bool(hunk.anchors))) > 1:
                raise ToolError(_ambiguous(number, starts))  # it is out of order, which only a sure place excuses
            if not starts:
                raise ToolError(f"The lines of hunk {number} were not found. {closest(body, quoted)}")
        places.append(_Place(starts[0], cursor := starts[0] + len(quoted), [] if hunk.anchors else starts[1:]))
    for number, place in enumerate(places, 1):
        limit = min((later.start for later in places[number:] if later.start > place.start), default=len(lines))
        if rivals := [start for start in place.rivals if start < limit]:
            raise ToolError(_ambiguous(number, [place.start, *rivals]))
    return places


def _starts(lines: list[str], plains: list[str], quoted: list[str], lowest: int) -> list[int]:
    """The exact matches, or else those that look the same."""
    wanted, size = list(map(plain, quoted)), len(quoted)
    candidates = (at for at in range(max(lowest, 0), len(lines)) if plains[at] == wanted[0])
    near = [at for at in candidates if plains[at : at + size] == wanted]
    return [at for at in near if lines[at : at + size] == quoted] or near


def _ambiguous(number: int, starts: list[int]) -> str:
    lines = ", ".join(str(start + 1) for start in starts[:MOST_PLACES])
    return f"Hunk {number} fits at lines {lines}. Give more context, or name its function after @@."
