"""Takes snapshots of all that a session's commands can write."""

import asyncio
import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.layout import work_folders
from vamp.activities.sandbox.paths import hidden_paths
from vamp.activities.sandbox.repository import git_folder
from vamp.activities.workspace.checkpoints.changes import Change, is_under
from vamp.activities.workspace.checkpoints.ledger import ledger_of
from vamp.activities.workspace.checkpoints.limits import Limits
from vamp.activities.workspace.checkpoints.objects import Objects, in_thread
from vamp.activities.workspace.checkpoints.scanning import Scan, Snapshot
from vamp.activities.workspace.git.calls import Git, user_git
from vamp.protocol.errors import VampError
from vamp.settings.home import cache_dir, data_dir
from vamp.settings.repository import git_entry

LIMITS = Limits()
MOST_SECONDS = 120  # for one snapshot


class Camera:
    def __init__(self, site: Site) -> None:
        self.site = site

    @cached_property
    def folders(self) -> set[str]:
        return set(map(str, work_folders(self.site)))

    @cached_property
    def roots(self) -> set[str]:
        """The folders, and their repositories where those lie elsewhere."""
        entries = {git_entry(Path(folder)) for folder in self.folders}
        entries.discard(self.site.user_home.resolve() / ".git")  # commands below it don't get a repository of dotfiles
        places = self.folders | {str(folder) for entry in entries if entry and (folder := git_folder(entry))}
        return {place for place in places if not is_under(os.path.dirname(place), places)}

    async def take(self, store: Git) -> Snapshot:
        """Call it, and `since`, while the store is open."""
        stop, deadline = threading.Event(), time.monotonic() + MOST_SECONDS
        hidden = {str(each) for each in (*hidden_paths(self.site), data_dir().resolve(), cache_dir().resolve())}

        def scan() -> Snapshot:
            with ledger_of(store.root) as ledger:
                scan = Scan(ledger, LIMITS, hidden, lambda: asyncio.run(self._tracked()))
                scan.stopped = lambda: stop.is_set() or time.monotonic() > deadline
                return scan.take(self.roots, Objects(store))

        try:
            return await in_thread(scan, stop.set)
        except TimeoutError:
            raise VampError(f"It took over {MOST_SECONDS} s.") from None

    async def since(self, store: Git, moment: int, paths: Iterable[str] = ()) -> dict[str, Change]:
        """What differs between a moment and the last snapshot. `paths` are there even if they don't differ."""

        def read() -> dict[str, Change]:
            with ledger_of(store.root) as ledger:
                known = ledger.folders()
                seen = {path: ledger.version(path) for path in paths if os.path.dirname(path) in known}
                found = {path: Change(path, now, now) for path, now in seen.items()} | ledger.since(moment)
            return {path: change for path, change in found.items() if is_under(path, self.roots)}

        return await in_thread(read)

    async def _tracked(self) -> set[str]:
        found: set[str] = set()
        for folder in self.folders:
            with suppress(VampError, OSError):  # without a repository that works, nothing is tracked
                git = await user_git(Path(folder), self.site.env)
                for name in await git.names("ls-files", "-z"):
                    path = f"{git.root}/{name}"
                    while path and path not in found:
                        found.add(path)
                        path = path.rpartition("/")[0]
        return found
