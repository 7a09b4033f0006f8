"""Which lines of a new text come from which of an old one."""

from collections.abc import Sequence
from itertools import pairwise

MOST_COMPARED = 20_000  # lines

Edit = tuple[int, int, int, int]  # the old lines' start and end, then the new ones'


def edits_between(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """difflib takes minutes on a large file with many equal lines, so rapidfuzz compares."""
    from rapidfuzz.distance import Indel, Postfix, Prefix

    start = Prefix.similarity(old, new)
    same_end = Postfix.similarity(old[start:], new[start:])
    old, new = old[start : len(old) - same_end], new[start : len(new) - same_end]
    if max(len(old), len(new)) > MOST_COMPARED:
        return [(start, start + len(old), start, start + len(new))]
    numbers = {line: number for number, line in enumerate((*old, *new))}
    blocks = Indel.opcodes([numbers[line] for line in old], [numbers[line] for line in new]).as_matching_blocks()
    ends = pairwise([(start, start, 0), *((start + block.a, start + block.b, block.size) for block in blocks)])
    return [(a + size, c, b + size, d) for (a, b, size), (c, d, _) in ends if (a + size, b + size) != (c, d)]


def origins(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """For each new line, the old one that it is, that it replaces, or else that it follows."""
    found: list[int] = []
    at = 0
    for old_start, old_end, new_start, new_end in edits_between(old, new):
        found += range(at, old_start)
        found += (max(min(old_start + step, old_end - 1), 0) for step in range(new_end - new_start))
        at = old_end
    return [*found, *range(at, len(old))]
