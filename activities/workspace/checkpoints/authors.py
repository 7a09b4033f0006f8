"""Tells a turn's changes from those of other sessions in the same folder."""

from collections.abc import Iterable

from vamp.activities.workspace.checkpoints.changes import Change


def divide(seen: dict[str, Change], known: Iterable[tuple[Change, bool]]) -> tuple[list[Change], list[Change]]:
    """A span's own changes in order, and those of them that commands made.

    `seen` is what differs between its two snapshots. Commands did whatever the `known` changes don't account for.
    """
    versions = {path: change.before for path, change in seen.items()}
    own: list[Change] = []
    commanded: list[Change] = []

    def by_command(change: Change) -> None:
        if change.before != change.after:
            own.append(change)
            commanded.append(change)

    for change, is_own in known:
        if change.path in versions:
            if is_own or versions[change.path] != change.after:  # or else it came before the span
                by_command(Change(change.path, versions[change.path], change.before))
            versions[change.path] = change.after
        own += [change] * is_own
    for path, version in versions.items():
        by_command(Change(path, version, seen[path].after))
    return own, commanded
