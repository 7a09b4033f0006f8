"""The OS sandbox of Linux: a view of the machine's files, in namespaces of its own."""

import asyncio
import os
import socket
from contextlib import ExitStack
from pathlib import Path

from vamp.activities.sandbox.backend import INNER_SPOOL, INNER_TEMP, Channel, runner_arguments
from vamp.activities.sandbox.confining import OsSandbox
from vamp.activities.sandbox.environment import confined_environment
from vamp.activities.sandbox.isolation import LOOPBACK_RECORD, join_loopback, network_name, start_door
from vamp.activities.sandbox.layout import Layout, overlay_work
from vamp.activities.sandbox.local import BASH
from vamp.activities.sandbox.mounts import DEVICES, Mounts
from vamp.activities.sandbox.overlays import best_bubblewrap
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.view import View

MOST_PROCESSES = 4096  # threads count too


class Bubblewrap(OsSandbox):
    title = "bubblewrap"
    _program = "bwrap"

    def describe(self, setup: Setup) -> str:
        return self.title if self.layered else f"{self.title}, without overlays, so your tools' caches are not shared"

    def environment(self, setup: Setup, layout: Layout) -> dict[str, str]:
        return confined_environment(setup, INNER_TEMP) | {"VAMP_ULIMIT": str(MOST_PROCESSES)}

    def inner_path(self, layout: Layout, path: Path) -> Path:
        return INNER_TEMP / path.name if path.parent == layout.temp else path

    async def trial(self) -> list[str]:
        self._program, self.layered = await best_bubblewrap(_isolation())
        return [self._program, *_isolation(), "--unshare-net", "--ro-bind", "/", "/", *DEVICES, BASH, "-c", ":"]

    def wrap(self, setup: Setup, layout: Layout, argv: list[str]) -> list[str]:
        options = [*_isolation(), "--unshare-net", *self._mounts(setup, layout, argv[0], None, {})]
        return [self._program, *options, "--chdir", str(layout.workspace), "--", *argv]

    def _mounts(
        self, setup: Setup, layout: Layout, program: str, work: Path | None, extra: dict[Path, Path]
    ) -> list[str]:
        view = View(setup.site, layout, program)
        return Mounts(setup.site, layout, view, overlays=self.layered, work=work).options(extra)

    async def start(self, setup: Setup, layout: Layout, folder: Path) -> Channel:
        work, extra = overlay_work(setup.site.session) / folder.name, {INNER_SPOOL: folder / "spool"}
        mounts = await asyncio.to_thread(self._mounts, setup, layout, BASH, work, extra)
        argv = [self._program, *_isolation(), *mounts, "--as-pid-1"]
        runner = ["--", BASH, *runner_arguments(INNER_SPOOL, MOST_PROCESSES)]
        env = self.environment(setup, layout)
        with ExitStack() as stack:
            joining, keep = join_loopback(folder, stack)
            record = stack.enter_context(open(folder / LOOPBACK_RECORD, "wb")).fileno()
            argv = [*joining, *argv, "--info-fd", str(record), *([] if joining else ["--unshare-net"])]
            return await self.spawn([*argv, *runner], env, folder, [*keep, record])

    def network_of(self, folder: Path) -> str:
        return network_name(folder)

    async def open_door(self, setup: Setup, folder: Path) -> socket.socket:
        return await asyncio.to_thread(start_door, folder)


def _isolation() -> list[str]:
    options = ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:  # root often works in a checkout that another user owns
        return [*options, "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "--cap-add", "CAP_CHOWN"]
    return [*options, "--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]
