"""Takes back turns' changes to files, or puts them back."""

from pathlib import Path
from typing import Any

from vamp.activities.base.journal import Operation
from vamp.activities.workspace.checkpoints.changes import Change, by_file
from vamp.activities.workspace.checkpoints.pruning import KEPT_DAYS
from vamp.activities.workspace.checkpoints.records import Record
from vamp.activities.workspace.checkpoints.restoring import batches, carry_out, plan
from vamp.activities.workspace.checkpoints.store import get
from vamp.activities.workspace.checkpoints.wording import listed
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import Git
from vamp.protocol.base import stable_id
from vamp.settings.home import write_private


async def move(workspace: Workspace, git: Git, operation: Operation, records: list[Record], *, back: bool) -> str:
    """The plan is noted before any file changes, so that a retry finishes the very same one."""
    if not (noted := operation.recall("restore")):
        noted = await _plan(workspace, git, operation, records, back)
        operation.note("restore", noted)
    steps = [Change(*each) for each in noted["steps"]]
    failed = await carry_out(git, steps, workspace.roots)
    done = [step for step in steps if step.path not in failed]
    groups = {
        "Restored {}.": [step.path for step in done if step.after and step.path not in noted["merged"]],
        "Removed {}.": [step.path for step in done if not step.after],
        "Restored {}, keeping the other changes made since.": [each for each in noted["merged"] if each not in failed],
        **{
            f"Could not restore {{}}: {why}.": [path for path in failed if failed[path] == why]
            for why in failed.values()
        },
    }
    lines = [text.replace("{}", listed(workspace, paths), 1) for text, paths in groups.items() if paths]
    return "\n".join([*(lines or ["No files changed."]), *noted["remarks"]])


async def _plan(
    workspace: Workspace, git: Git, operation: Operation, records: list[Record], back: bool
) -> dict[str, Any]:
    changes = [change for record in records for change in record.changes]
    changes = [change.reversed() for change in reversed(changes)] if back else changes
    steps, merged, conflicts = await plan(git, changes)
    remarks = []
    if conflicts:
        names = listed(workspace, (each.path for each in conflicts))
        remarks.append(f"Left as they are, since they have other changes too: {names}.")
    if others := [each for each in conflicts if each.after]:
        folder = workspace.site.data / "conflicts" / stable_id(operation.id)[:8]
        for batch in batches(others):
            contents = await get(git, (each.after for each in batch))
            for each in batch:
                write_private(folder / workspace.shown(Path(each.path)).lstrip("/"), contents[each.after], sync=True)
        remarks.append(f"Their versions from {'before' if back else 'after'} the turn are in {folder}")
    if left_out := {path for record in records for path in record.left_out} - by_file(changes).keys():
        remarks.append(f"Checkpoints left out {listed(workspace, left_out)}: what commands did there stays.")
    if any(record.incomplete for record in records):
        remarks.append("A checkpoint could not be made, so some of what was changed stays as it is.")
    if any(record.pruned for record in records):
        remarks.append(f"A turn's checkpoint is gone, so its changes stay. They are kept for {KEPT_DAYS} days at most.")
    return {"steps": steps, "merged": merged, "remarks": remarks}
