"""Finds the text that the model quotes, whatever the file's line ends."""

import re

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.text import BOM, LINE_END, Text, printable

MOST_PLACES = 20
MOST_SHOWN = 30  # lines
MOST_WIDTH = 300


def replace(text: Text, search: str, replacement: str, everywhere: bool) -> tuple[str, str]:
    """The new body, and the lines at which it was changed."""
    lines = LINE_END.split(search.removeprefix(text.bom and BOM))
    pattern = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, lines)))
    starts: list[int] = []
    while len(starts) <= MOST_PLACES and (match := pattern.search(text.body, starts[-1] + 1 if starts else 0)):
        starts.append(match.start())  # overlapping matches are ambiguous too
    if not starts:
        raise ToolError(f"The search text was not found, and nothing was changed.{_closest(text.body, lines)}")
    numbers = [str(_line_at(text.body, start)) for start in starts[:MOST_PLACES]]
    places = f"line{'s' * (len(starts) > 1)} {', '.join(numbers)}{' and more' * (len(starts) > MOST_PLACES)}"
    if len(starts) > 1 and not everywhere:
        raise ToolError(
            f"The search text occurs at {places}, so nothing was changed. Quote more of it, or set replace_all."
        )
    if not LINE_END.search(replacement) or not LINE_END.search(text.body):
        return pattern.sub(lambda _: replacement, text.body), places
    return pattern.sub(lambda match: text.in_style(replacement, match.start()), text.body), places


def _line_at(body: str, at: int) -> int:
    return 1 + body.count("\n", 0, at) + body.count("\r", 0, at) - body.count("\r\n", 0, at)


def _closest(body: str, wanted: list[str]) -> str:
    from rapidfuzz import fuzz, process

    lines = LINE_END.split(body)
    stripped = [line.strip()[:MOST_WIDTH] for line in lines]
    anchors = sorted(enumerate(wanted), key=lambda each: -len(each[1].strip()))[:3]
    starts = {
        max(index - offset, 0)
        for offset, anchor in anchors
        for _, _, index in process.extract(anchor.strip()[:MOST_WIDTH], stripped, scorer=fuzz.ratio, limit=10)
    }
    size = min(len(wanted), MOST_SHOWN)
    quoted = "\n".join(line.strip()[:MOST_WIDTH] for line in wanted[:size])
    start = max(sorted(starts), key=lambda start: fuzz.ratio(quoted, "\n".join(stripped[start : start + size])))
    found = enumerate(lines[start : start + size], start + 1)
    return " The closest lines:\n" + printable("\n".join(f"{number}\t{line[:MOST_WIDTH]}" for number, line in found))
