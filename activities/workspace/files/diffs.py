"""Diffs of one edit, for people."""

import io

from vamp.activities.workspace.files.aligning import Edit, edits_between
from vamp.activities.workspace.files.declarations import Declared
from vamp.activities.workspace.files.text import Text, printable

CONTEXT = 3
MOST_DIFF = 200_000  # characters


def diff(
    name: str, before: bytes | None, after: bytes | None, *, to_apply: bool = False, declared: Declared | None = None
) -> str:
    """`to_apply` keeps line ends and byte order marks, and cuts nothing."""
    header = (
        f"--- {'/dev/null' if before is None else 'a/' + name}\n+++ {'/dev/null' if after is None else 'b/' + name}\n"
    )
    old = Text.of(before or b"", declared)
    # Two guesses could differ, and then so would lines that are the same.
    new = Text.of(after or b"", Declared(old.encoding.name) if old and old.encoding.doubt else declared)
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


def _hunks(old: list[str], new: list[str]) -> list[str]:
    groups: list[list[Edit]] = []
    for edit in edits_between(old, new):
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
