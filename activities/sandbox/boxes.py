"""The worker's sandboxes. Their folders are the record, so a new worker finds those of the last."""

import os
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.backend import Backend
from vamp.activities.sandbox.box import RUNNER, Box
from vamp.activities.sandbox.git_settings import SHIM
from vamp.activities.sandbox.layout import Layout, digest
from vamp.activities.sandbox.setup import Setup

SECONDS_UNNEEDED = 20  # that a sandbox stays, with nothing running, once it is replaced or the worker has left
_RUNNER_VERSION = digest(RUNNER, SHIM)


class Boxes:
    def __init__(self, backends: dict[str, Backend]) -> None:
        self.backends = backends
        self._boxes: dict[Path, Box] = {}
        self._latest: dict[tuple[str, str, bool, bool], Box] = {}

    def fitting(self, setup: Setup, kind: str, layout: Layout) -> Box:
        layout.prepare()
        box = self.named(setup.site, f"{kind}-{digest(_RUNNER_VERSION, self.backends[kind].settings(setup, layout))}")
        use = setup.site.session, kind, layout.writable, layout.network
        if (replaced := self._latest.get(use, box)) is not box:
            replaced.send(f"rest {SECONDS_UNNEEDED}")
        self._latest[use] = box
        return box

    def named(self, site: Site, name: str) -> Box:
        folder = site.data / "sandboxes" / name
        if folder not in self._boxes:
            self._boxes[folder] = Box(self.backends[name.partition("-")[0]], folder)
        return self._boxes[folder]

    def of(self, site: Site) -> list[Box]:
        folder = site.data / "sandboxes"
        names = os.listdir(folder) if folder.is_dir() else []
        return [self.named(site, name) for name in names if name.partition("-")[0] in self.backends]

    def forget(self, site: Site) -> None:
        self._boxes = {folder: box for folder, box in self._boxes.items() if site.data not in folder.parents}
        self._latest = {use: box for use, box in self._latest.items() if use[0] != site.session}

    def close(self) -> None:
        for box in self._boxes.values():
            box.send(f"rest {SECONDS_UNNEEDED}")
            box.disconnect()
