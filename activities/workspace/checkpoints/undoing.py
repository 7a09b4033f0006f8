"""Plans a move of the files from one point of a session to another, and says what it does."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vamp.activities.workspace.checkpoints.camera import Camera
from vamp.activities.workspace.checkpoints.changes import (
    REBUILDABLE,
    Change,
    backwards,
    by_file,
    is_kept,
    is_under,
    object_of,
)
from vamp.activities.workspace.checkpoints.limits import gathered
from vamp.activities.workspace.checkpoints.objects import Objects
from vamp.activities.workspace.checkpoints.planning import Plan, plan
from vamp.activities.workspace.checkpoints.pruning import KEPT_DAYS
from vamp.activities.workspace.checkpoints.rebuildable import changed_during, is_cache
from vamp.activities.workspace.checkpoints.records import Record
from vamp.activities.workspace.checkpoints.repositories import Repository, repository_of
from vamp.activities.workspace.checkpoints.wording import listed
from vamp.activities.workspace.files.paths import Workspace
from vamp.protocol.errors import VampError
from vamp.settings.home import private_dir
from vamp.settings.repository import git_dir, git_entry, pointer

BY_COMMANDS = "Changed while a command ran, by it or by you:"


@dataclass
class Move:
    workspace: Workspace
    objects: Objects
    back: Sequence[Record]  # the turns to take back, oldest first
    forth: Sequence[Record]  # those to make again after that
    spared: Collection[str] = ()  # paths that stay as they are
    _repositories: dict[str, Repository] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._records = [*self.back, *self.forth]
        self._git_folders = {each for record in self._records for each in record.repositories}
        self._commanded = {path for record in self._records for path in record.commanded}
        self._chains = by_file(changes := self._in_order("changes"))
        self._check_spared()
        files = [
            each for each in changes if not (repository_of(each.path, self._git_folders) or self._is_spared(each.path))
        ]
        unkept = {path for path, chain in by_file(files).items() if not is_kept(chain[-1].after)}
        unkept |= {each.path for each in files if each.before == REBUILDABLE}
        self._unkept = [change for path in unkept for change in self._chains.get(path, [])]
        files = [each for each in files if each.path not in unkept]
        self.plan: Plan = plan(self.objects, files + self._of_repositories(), Camera(self.workspace.site).folders)

    def unasked(self) -> list[str]:
        """The files that it changes, and that no edit tool had changed."""
        return [step.path for step in self._file_steps() if step.path in self._commanded]

    def report(self, copies: Path) -> str:
        """Versions that could not be put in place go to `copies`."""
        steps = self._file_steps()
        lines = list(self._sentences([step for step in steps if step.path not in self._commanded]))
        if commanded := list(self._sentences([step for step in steps if step.path in self._commanded])):
            lines += [BY_COMMANDS, *(f"  {each}" for each in commanded)]
        for repository in self._repositories.values():
            lines += self._about(repository)
        return "\n".join([*(lines or ["No files changed."]), *self._remarks(copies)])

    def _in_order(self, kind: str) -> list[Change]:
        back, forth = (
            [each for record in records for each in getattr(record, kind)] for records in (self.back, self.forth)
        )
        return backwards(back) + forth

    def _check_spared(self) -> None:
        """A mistyped path would spare nothing."""
        changed = [each.path for record in self._records for each in (*record.changes, *record.contested)]
        if unknown := [each for each in self.spared if not any(is_under(path, {each}) for path in changed)]:
            names = listed(self.workspace, unknown)
            raise VampError(f"Nothing was undone. It would change nothing at these paths to keep: {names}.")

    def _is_spared(self, path: str) -> bool:
        return is_under(path, self.spared)

    def _of_repositories(self) -> list[Change]:
        back = backwards(move for record in self.back for move in record.refs)
        forth = [move for record in self.forth for move in record.refs]
        for kind, chains in {"files": self._chains, "back": by_file(back), "forth": by_file(forth)}.items():
            for path, chain in chains.items():
                if (folder := repository_of(path, self._git_folders)) and not self._is_spared(folder):
                    getattr(self._repository(folder), kind)[path[len(folder) + 1 :]] = chain
        return [change for each in self._repositories.values() for change in each.changes(self._chains)]

    def _repository(self, folder: str) -> Repository:
        if folder not in self._repositories:
            folders = Camera(self.workspace.site).folders
            own = {str(git_dir(entry)) for each in folders if (entry := git_entry(Path(each)))}
            checkout = str(pointer(Path(folder, "gitdir")) or folder)
            is_own = folder in own or is_under(checkout, folders) or ("/modules/" in folder and is_under(folder, own))
            self._repositories[folder] = Repository(folder, self.objects, self.workspace.site.env, not is_own)
        return self._repositories[folder]

    def _file_steps(self) -> list[Change]:
        """A folder is worth naming only if nothing in it is."""
        steps = [each for each in self.plan.steps.values() if not repository_of(each.path, self._git_folders)]
        steps = [each for each in steps if each.before != each.after]
        holding = {os.path.dirname(path) for path in self.plan.steps}
        return [each for each in steps if each.path not in holding or object_of(each.before) or object_of(each.after)]

    def _sentences(self, steps: list[Change]) -> Iterator[str]:
        merged = set(self.plan.merged)
        groups = {
            "Restored {}.": [each.path for each in steps if each.after and each.path not in merged],
            "Removed {}.": [each.path for each in steps if not each.after],
            "Restored {}, keeping the other changes made since.": [each.path for each in steps if each.path in merged],
        }
        return (text.format(listed(self.workspace, paths)) for text, paths in groups.items() if paths)

    def _about(self, repository: Repository) -> Iterator[str]:
        groups = {
            "Put back in {}: {}.": repository.restored,
            "New commits stay in {}, on {}.": repository.gained,
            "Left in {}, since git has been used there since: {}.": repository.left,
        }
        for text, names in groups.items():
            if names:
                shown = (name.removeprefix("refs/").removeprefix("heads/") for name in names)
                yield text.format(self.workspace.shown(Path(repository.folder)), listed(self.workspace, shown))

    def _remarks(self, copies: Path) -> Iterator[str]:
        records, conflicts = self._records, self.plan.conflicts
        contested = [chain[-1] for chain in by_file(self._in_order("contested")).values()]
        contested = [each for each in contested if not repository_of(each.path, self._git_folders)]
        rebuildable = {each.path for each in self._unkept if REBUILDABLE in each[1:] and not is_cache(each.path)}
        rebuildable |= {path for each in records for path in each.rebuildable if changed_during(path, each.periods)}
        too_big = {each.path for each in self._unkept if REBUILDABLE not in each[1:]}
        too_big |= {each.path for each in conflicts if not is_kept(each.before)}
        groups = {
            "Left as they are, since they have other changes too: {}.": {each.path for each in conflicts} - too_big,
            "Left as they are, since another session's command ran at the same time: {}.": {
                each.path for each in contested
            },
            "Changed, and too big for a checkpoint, so left as they are: {}.": too_big,
            "Changed, and not in checkpoints since tools can make them again: {}. Install or build anew.": rebuildable,
            "Checkpoints left out {}: what commands did there stays.": {
                path for each in records for path in each.left_out
            },
        }
        yield from (text.format(listed(self.workspace, gathered(paths))) for text, paths in groups.items() if paths)
        if any(record.incomplete for record in records):
            yield "A checkpoint could not be made, so some of what was changed stays as it is."
        if any(record.pruned for record in records):
            yield f"A turn's checkpoint is gone, so its changes stay. They are kept for {KEPT_DAYS} days at most."
        if others := [each for each in (*conflicts, *contested) if object_of(each.after)]:
            shutil.rmtree(copies, ignore_errors=True)
            for each in others:
                copy = copies / self.workspace.shown(Path(each.path)).lstrip("/")
                with (private_dir(copy.parent) / copy.name).open("wb") as file:
                    self.objects.copy(each.after, file)
            yield f"The versions that could not be put in place are in {copies}"
