"""Finds the text that the model quotes, whatever the file's line ends."""

import re
from dataclasses import dataclass
from itertools import islice

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.encodings import BOM
from vamp.activities.workspace.files.lookalikes import ANY_LINE_END, SPACES, adapted, difference, pattern_for
from vamp.activities.workspace.files.text import LINE_END, in_style, printable

MOST_PLACES = 20
MOST_SHOWN = 30  # lines
MOST_WIDTH = 300


@dataclass(frozen=True)
class Replaced:
    body: str
    places: str
    forgiven: str = ""  # how the file differs from the quote


def replace(body: str, search: str, replacement: str, everywhere: bool = False) -> Replaced:
    quoted = LINE_END.split(search if BOM in body else search.removeprefix(BOM))
    pattern = re.compile(ANY_LINE_END.join(map(re.escape, quoted)))
    if not (matches := _overlapping(pattern, body)):
        return _replace_lookalike(body, quoted, LINE_END.split(replacement))
    if len(matches) > 1 and not everywhere:
        raise ToolError(
            f"The search text occurs at {_places(body, matches)}, so nothing was changed. "
            "Quote more of it, or set replace_all."
        )
    pieces, at = [], 0
    for match in pattern.finditer(body):
        pieces += [body[at : match.start()], in_style(body, match.start(), match.end(), replacement)]
        at = match.end()
    changed = "".join(pieces) + body[at:] if len(pieces) > 2 else splice(body, *matches[0].span(), replacement)
    return Replaced(changed, _places(body, matches))


def splice(body: str, start: int, end: int, new: str) -> str:
    """The line end after the place goes with its line, if that stays or another that stays becomes the last."""
    old_lines, new_lines = LINE_END.split(body[start:end]), LINE_END.split(new)
    stays = old_lines[-1] in new_lines or new_lines[-1] in old_lines
    if stays and old_lines[-1] and (following := LINE_END.match(body, end)):
        end, new = following.end(), new + "\n"
    return body[:start] + in_style(body, start, end, new) + body[end:]


def closest(body: str, quoted: list[str]) -> str:
    """The lines that are most like those quoted, and how they differ."""
    from rapidfuzz import fuzz, process

    lines = LINE_END.split(body)
    stripped = [line.strip()[:MOST_WIDTH] for line in lines]
    anchors = sorted(enumerate(quoted), key=lambda each: -len(each[1].strip()))[:3]
    starts = {
        max(index - offset, 0)
        for offset, anchor in anchors
        for _, _, index in process.extract(anchor.strip()[:MOST_WIDTH], stripped, scorer=fuzz.ratio, limit=10)
    }
    size = min(len(quoted), MOST_SHOWN)
    wanted = "\n".join(line.strip()[:MOST_WIDTH] for line in quoted[:size])
    start = max(sorted(starts), key=lambda start: fuzz.ratio(wanted, "\n".join(stripped[start : start + size])))
    found, whole = lines[start : start + len(quoted)], list(quoted)
    if found[0].endswith(quoted[0].lstrip(SPACES)) or not quoted[0].startswith(tuple(SPACES)):
        # A quote may begin and end inside a line.
        place = fuzz.partial_ratio_alignment(quoted[0][:MOST_WIDTH], found[0])
        skipped = place.dest_start if place and quoted[0].lstrip(SPACES) == quoted[0] else 0
        whole[0] = found[0][:skipped] + quoted[0] if quoted[0] else found[0]
    if len(found) == len(quoted) > 1 and found[-1].startswith(quoted[-1]):
        whole[-1] = found[-1]
    shown = "\n".join(f"{number}\t{line[:MOST_WIDTH]}" for number, line in enumerate(found[:size], start + 1))
    return printable(f"In the nearest place, {difference(whole, found, start + 1)}. The closest lines:\n{shown}")


def _replace_lookalike(body: str, quoted: list[str], wanted: list[str]) -> Replaced:
    blank = not "".join(quoted).strip(SPACES)
    if blank or not (matches := _overlapping(re.compile(pattern_for(quoted)), body)):
        raise ToolError(f"The search text was not found, and nothing was changed. {closest(body, quoted)}")
    (start, end), places = matches[0].span(), _places(body, matches)
    found = LINE_END.split(body[start:end])
    before = body[max(body.rfind("\n", 0, start), body.rfind("\r", 0, start)) + 1 : start]
    unlike = difference([before + quoted[0], *quoted[1:]], [before + found[0], *found[1:]], _line_at(body, start))
    if len(matches) > 1:
        raise ToolError(f"The search text is nearly at {places}, so nothing was changed: {unlike}. Quote more of it.")
    if wanted == found:
        raise ToolError(f"The file has the new text already, at {places}, so nothing was changed.")
    margins = [[len(line) - len(line.lstrip(SPACES)) for line in each[1:] if line.strip()] for each in (quoted, found)]
    if not before.strip(SPACES) and margins[0] != margins[1]:  # the whole block was quoted without its margin
        start, found[0] = start - len(before), before + found[0]
    try:
        new = adapted(quoted, found, wanted, body)
    except ToolError as error:
        raise ToolError(f"The search text is nearly at {places}, but {unlike}, and {error}.") from None
    return Replaced(splice(body, start, end, "\n".join(new)), places, unlike)


def _overlapping(pattern: re.Pattern[str], body: str) -> list[re.Match[str]]:
    """The first few. Matches that overlap are ambiguous too."""
    matches: list[re.Match[str]] = []
    while len(matches) <= MOST_PLACES and (match := pattern.search(body, matches[-1].start() + 1 if matches else 0)):
        matches.append(match)
    return matches


def _places(body: str, matches: list[re.Match[str]]) -> str:
    numbers = ", ".join(str(_line_at(body, match.start())) for match in islice(matches, MOST_PLACES))
    return f"line{'s' * (len(matches) > 1)} {numbers}{' and more' * (len(matches) > MOST_PLACES)}"


def _line_at(body: str, at: int) -> int:
    return 1 + body.count("\n", 0, at) + body.count("\r", 0, at) - body.count("\r\n", 0, at)
