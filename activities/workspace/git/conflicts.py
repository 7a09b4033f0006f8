"""Which conflicts still stand in the way of a commit."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

from vamp.activities.workspace.files.disk import content_of
from vamp.activities.workspace.git.status import Entry, Status

MARKER_SIZE = "7"
MARKING_DRIVERS = ("set", "text", "union")


async def unresolved(status: Status, chosen: list[Entry], named: list[Path]) -> list[str]:
    """Each such file, with the reason. A conflict in text is resolved when its markers are gone."""
    repository, paths = status.repository, {each.path for each in chosen}
    suspects = [each for each in status.entries if each.unmerged or (status.head.under_way and each.path in paths)]
    sizes = await repository.attribute("conflict-marker-size", [each.path for each in suspects])
    drivers = await repository.attribute("merge", [each.path for each in suspects])

    def fault(entry: Entry) -> str | None:
        content, size = None, sizes.get(entry.path, "")
        with suppress(OSError):
            content = content_of(entry.path)
        marker = rf"(?m)^([<>])\1{{{int(size if size.isdecimal() else MARKER_SIZE) - 1}}}( |\r?$)".encode()
        if content and re.search(marker, content):
            return "still has conflict markers"
        if not entry.unmerged or entry.path in named:
            return None
        if entry.path not in paths:
            return "is in conflict, and not among the paths"
        text = content is not None and b"\0" not in content and drivers.get(entry.path, "text") in MARKING_DRIVERS
        if entry.code in ("UU", "AA") and text:
            return None
        return "has a conflict that leaves no markers: settle it, then name it in paths or `git add` it"

    faults = await asyncio.to_thread(lambda: [(each.path, fault(each)) for each in suspects])
    return [f"{repository.workspace.shown(path)} {why}" for path, why in faults if why]
