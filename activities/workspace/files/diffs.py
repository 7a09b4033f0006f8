"""Diffs of one edit, for people."""

import io
from itertools import pairwise

from vamp.activities.workspace.files.text import Text, printable

CONTEXT = 3
MOST_DIFF = 200_000  # characters
MOST_COMPARED = 20_000  # lines

Edit = tuple[int, int, int, int]  # the old lines' start and end, then the new ones'


def diff(name: str, before: bytes | None, after: bytes | None, *, to_apply: bool = False) -> str:
    """`to_apply` keeps line ends and byte order marks, and cuts nothing."""
    header = (
        f"--- {'/dev/null' if before is None else 'a/' + name}\n+++ {'/dev/null' if after is None else 'b/' + name}\n"
    )
    old, new = Text.of(before or b""), Text.of(after or b"")
    if not old or not new:
        return f"Binary file {name} differs\n"
    if to_apply:
        return printable(header + "".join(_hunks(_lines(old.bom + old.body, "\n"), _lines(new.bom + new.body, "\n"))))
    return capped(printable(header + "".join(_hunks(_lines(old.body), _lines(new.body)))))


def capped(text: str) -> str:
    if len(text) <= MOST_DIFF:
        return text
    return text[: text.rfind("\n", 0, MOST_DIFF) + 1] + "[The rest of this diff is too long to show]\n"


def _lines(body: str, newline: str | None = None) -> list[str]:
    return io.StringIO(body, newline=newline).readlines()


def _edits(old: list[str], new: list[str]) -> list[Edit]:
    """difflib takes minutes on a large file with many equal lines, so rapidfuzz compares."""
    from rapidfuzz.distance import Indel, Postfix, Prefix

    start = Prefix.similarity(old, new)
    same_end = Postfix.similarity(old[start:], new[start:])
    old, new = old[start : len(old) - same_end], new[start : len(new) - same_end]
    if max(len(old), len(new)) > MOST_COMPARED:
        return [(start, start + len(old), start, start + len(new))]
    numbers = {line: number for number, line in enumerate(old + new)}
    blocks = Indel.opcodes([numbers[line] for line in old], [numbers[line] for line in new]).as_matching_blocks()
    ends = pairwise([(start, start, 0), *((start + block.a, start + block.b, block.size) for block in blocks)])
    return [(a + size, c, b + size, d) for (a, b, size), (c, d, _) in ends if (a + size, b + size) != (c, d)]


def _hunks(old: list[str], new: list[str]) -> list[str]:
    groups: list[list[Edit]] = []
    for edit in _edits(old, new):
        if not groups or edit[0] - groups[-1][-1][1] > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(edit)
    return [_hunk(old, new, group) for group in groups]


def _hunk(old: list[str], new: list[str], edits: list[Edit]) -> str:
    lead, trail = min(CONTEXT, edits[0][0]), min(CONTEXT, len(old) - edits[-1][1])
    at, lines = edits[0][0] - lead, []
    for old_start, old_end, new_start, new_end in edits:
        lines += [" " + line for line in old[at:old_start]]
        lines += ["-" + line for line in old[old_start:old_end]] + ["+" + line for line in new[new_start:new_end]]
        at = old_end
    lines += [" " + line for line in old[at : at + trail]]
    spans = [(edits[0][side] - lead, edits[-1][side + 1] + trail) for side in (0, 2)]
    ranges = [f"{start + (end > start)},{end - start}" for start, end in spans]
    body = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    return f"@@ -{ranges[0]} +{ranges[1]} @@\n{body}"
