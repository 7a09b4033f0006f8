"""The worker's sandboxes. Their folders are the record, so a new worker finds those of the last."""

import os
from pathlib import Path

from vamp.activities.sandbox.backend import Backend
from vamp.activities.sandbox.box import RUNNER, Box
from vamp.activities.sandbox.bubblewrap import Bubblewrap
from vamp.activities.sandbox.layout import Layout, digest
from vamp.activities.sandbox.local import Local
from vamp.activities.session import Session
from vamp.activities.warm import Resource
from vamp.store.home import Home

SECONDS_WITHOUT_WORKER = 20
_RUNNER_VERSION = digest(RUNNER)


class Boxes(Resource):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.unconfined, self.bubblewrap = Local(), Bubblewrap()
        self._backends = {each.name: each for each in (self.unconfined, self.bubblewrap)}
        self._boxes: dict[Path, Box] = {}

    def fitting(self, session: Session, backend: Backend, layout: Layout) -> Box:
        layout.prepare()
        return self.named(session, f"{backend.name}-{digest(_RUNNER_VERSION, backend.settings(session, layout))}")

    def named(self, session: Session, name: str) -> Box:
        folder = session.data / "sandboxes" / name
        if folder not in self._boxes:
            self._boxes[folder] = Box(self._backends[name.partition("-")[0]], folder)
        return self._boxes[folder]

    def of(self, session: Session) -> list[Box]:
        folder = session.data / "sandboxes"
        names = os.listdir(folder) if folder.is_dir() else []
        return [self.named(session, name) for name in names if name.partition("-")[0] in self._backends]

    def forget(self, session: Session) -> None:
        self._boxes = {folder: box for folder, box in self._boxes.items() if session.data not in folder.parents}

    async def close(self) -> None:
        for box in self._boxes.values():
            box.send(f"rest {SECONDS_WITHOUT_WORKER}")
            box.disconnect()
