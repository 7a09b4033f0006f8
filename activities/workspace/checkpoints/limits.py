"""What is too much for a checkpoint."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from vamp.activities.workspace.checkpoints.changes import is_under


@dataclass(frozen=True)
class Limits:
    file_bytes: int = 100_000_000
    new_files: int = 75_000  # that one snapshot adds, apart from those that git tracks
    new_bytes: int = 2_000_000_000

    def __str__(self) -> str:
        at_once = f"{self.new_files:,} new files or {self.new_bytes // 10**6:,} MB at once"
        return f"{self.file_bytes // 10**6:,} MB a file, {at_once}"


def heaviest(weights: dict[str, int], room: int) -> set[str]:
    """A few folders or files without which the rest fits, as deep in the tree as can be."""
    excess, places = sum(weights.values()) - room, set[str]()
    if excess <= 0:
        return places
    groups: dict[str, dict[str, int]] = {}
    for name, weight in weights.items():
        top, _, rest = name.partition("/")
        groups.setdefault(top, {})[rest] = weight
    for top, weight in Counter({top: sum(group.values()) for top, group in groups.items()}).most_common():
        if excess <= 0:
            break
        if "" in groups[top] or weight <= excess:
            places.add(top)
        else:
            places |= {f"{top}/{each}" for each in heaviest(groups[top], weight - excess)}
        excess -= weight
    return places


def gathered(paths: Iterable[str], most: int = 100) -> list[str]:
    """No more than `most` places that cover all the paths. The folders that hold the most stand in for theirs."""
    places = set(paths)
    while (excess := len(places) - most) > 0:
        folders = set()
        for folder, count in Counter(map(os.path.dirname, places)).most_common():
            if excess > 0 and count > 1:
                folders.add(folder)
                excess -= count - 1
        if not folders:
            depth = max(each.count("/") for each in places)
            folders = {os.path.dirname(each) for each in places if each.count("/") == depth}
        if "/" in folders:
            return ["/"]
        places = {each for each in places | folders if not is_under(os.path.dirname(each), folders)}
    return sorted(places)
