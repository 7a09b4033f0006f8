"""The worker's sandboxes. Their folders are the record, so a new worker finds those of the last."""

import os
import sys
import threading
from pathlib import Path

from vamp.activities.sandbox.backend import Backend
from vamp.activities.sandbox.box import RUNNER, Box
from vamp.activities.sandbox.bubblewrap import Bubblewrap
from vamp.activities.sandbox.containers import Containers
from vamp.activities.sandbox.layout import Layout, digest, remove_old_temp_folders
from vamp.activities.sandbox.local import Local, OsSandbox
from vamp.activities.sandbox.seatbelt import Seatbelt
from vamp.activities.steps.session import Session
from vamp.activities.warm import Resource
from vamp.settings.home import Home

SECONDS_UNNEEDED = 20  # that a sandbox stays, with nothing running, once it is replaced or the worker has left
_RUNNER_VERSION = digest(RUNNER)


class Boxes(Resource):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.os: OsSandbox = Seatbelt() if sys.platform == "darwin" else Bubblewrap()
        self.backends: dict[str, Backend] = {"none": Local(), "os": self.os, "docker": Containers()}
        self._boxes: dict[Path, Box] = {}
        self._latest: dict[tuple[str, str, bool, bool], Box] = {}
        threading.Thread(target=remove_old_temp_folders, daemon=True).start()

    def fitting(self, session: Session, kind: str, layout: Layout) -> Box:
        layout.prepare()
        box = self.named(session, f"{kind}-{digest(_RUNNER_VERSION, self.backends[kind].settings(session, layout))}")
        use = session.id, kind, layout.writable, layout.network
        if (replaced := self._latest.get(use, box)) is not box:
            replaced.send(f"rest {SECONDS_UNNEEDED}")
        self._latest[use] = box
        return box

    def named(self, session: Session, name: str) -> Box:
        folder = session.data / "sandboxes" / name
        if folder not in self._boxes:
            self._boxes[folder] = Box(self.backends[name.partition("-")[0]], folder)
        return self._boxes[folder]

    def of(self, session: Session) -> list[Box]:
        folder = session.data / "sandboxes"
        names = os.listdir(folder) if folder.is_dir() else []
        return [self.named(session, name) for name in names if name.partition("-")[0] in self.backends]

    def forget(self, session: Session) -> None:
        self._boxes = {folder: box for folder, box in self._boxes.items() if session.data not in folder.parents}
        self._latest = {use: box for use, box in self._latest.items() if use[0] != session.id}

    async def close(self) -> None:
        for box in self._boxes.values():
            box.send(f"rest {SECONDS_UNNEEDED}")
            box.disconnect()
