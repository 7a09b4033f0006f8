"""The OS sandbox of Linux: the machine's files, read-only, in namespaces of its own."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from vamp.activities.sandbox.backend import INNER_SPOOL, INNER_TEMP, Channel, runner_arguments
from vamp.activities.sandbox.confining import OsSandbox
from vamp.activities.sandbox.environment import confined_environment
from vamp.activities.sandbox.isolation import LOOPBACK_RECORD, join_loopback, shut_out_abstract_sockets
from vamp.activities.sandbox.layout import Layout, empty_file
from vamp.activities.sandbox.local import BASH, SYSTEM_PATH
from vamp.activities.sandbox.setup import Setup
from vamp.settings.home import cache_dir
from vamp.settings.programs.install import ensure_program

MOST_PROCESSES = 4096  # threads count too
# Sockets live in these, and a read-only mount doesn't stop a connection.
_EMPTIED = ("/run", "/var/run", "/var/tmp", "/mnt/wsl", "/mnt/wslg")
_DEVICES = ("--dev", "/dev", "--proc", "/proc")
_EMPTY_FOLDER = ("--tmpfs",)

Mounts = dict[Path, tuple[str | Path, ...]]


class Bubblewrap(OsSandbox):
    title = "bubblewrap"
    _program = "bwrap"

    def environment(self, setup: Setup, layout: Layout) -> dict[str, str]:
        env = confined_environment(setup, INNER_TEMP, layout.cache, layout.network)
        return env | {"VAMP_ULIMIT": str(MOST_PROCESSES)}

    def inner_path(self, layout: Layout, path: Path) -> Path:
        return INNER_TEMP / path.name if path.parent == layout.temp else path

    async def trial(self) -> list[str]:
        self._program = str(await ensure_program("bwrap", "bubblewrap", path=SYSTEM_PATH))
        return [self._program, *_isolation(), "--unshare-net", "--ro-bind", "/", "/", *_DEVICES, BASH, "-c", ":"]

    def wrap(self, setup: Setup, layout: Layout, argv: list[str]) -> list[str]:
        options = [*_isolation(), "--unshare-net", *_options(_mounts(setup, layout, argv[0]))]
        return [self._program, *options, "--chdir", str(layout.workspace), "--", *argv]

    async def start(self, setup: Setup, layout: Layout, folder: Path) -> Channel:
        mounts = await asyncio.to_thread(_mounts, setup, layout, BASH)
        mounts[INNER_SPOOL] = ("--bind", folder / "spool")
        argv = [self._program, *_isolation(), *_options(mounts), "--as-pid-1"]
        runner = ["--", BASH, *runner_arguments(INNER_SPOOL, MOST_PROCESSES)]
        env = self.environment(setup, layout)
        with ExitStack() as stack:
            if layout.network:
                thread = stack.enter_context(ThreadPoolExecutor(1, initializer=shut_out_abstract_sockets))
                return await self.spawn([*argv, *runner], env, folder, thread=thread)
            joining, keep = join_loopback(folder, stack)
            record = stack.enter_context(open(folder / LOOPBACK_RECORD, "wb")).fileno()
            argv = [*joining, *argv, "--info-fd", str(record), *([] if joining else ["--unshare-net"])]
            return await self.spawn([*argv, *runner], env, folder, [*keep, record])


def _isolation() -> list[str]:
    options = ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:  # root often works in a checkout that another user owns
        return [*options, "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "--cap-add", "CAP_CHOWN"]
    return [*options, "--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]


def _mounts(setup: Setup, layout: Layout, program: str) -> Mounts:
    empty, masks = ("--ro-bind", empty_file(setup.site)), set(layout.masks())
    places = (*_EMPTIED, setup.site.env.get("XDG_RUNTIME_DIR", ""))
    mounts: Mounts = {Path(each).resolve(): _EMPTY_FOLDER for each in places if os.path.isdir(each)}
    mounts[INNER_TEMP] = ("--bind", layout.temp)
    emptied = set(mounts)
    needed = {path for path in _toolchains(setup, program) - emptied if not emptied.isdisjoint(path.parents)}
    for path in needed:
        secret = not masks.isdisjoint((path.resolve(), *path.resolve().parents))
        if needed.isdisjoint(path.parents) and not layout.holds(path) and not secret:
            mounts[path] = ("--ro-bind", path)
    mounts |= {path: ("--bind" if layout.writable else "--ro-bind", path) for path in (*layout.roots, *layout.pins())}
    mounts |= {path: ("--ro-bind", path) for path in layout.guards()}
    mounts[layout.cache] = ("--bind", layout.cache)

    def visible(path: Path) -> bool:
        nearest = next((each for each in (path, *path.parents) if each in mounts), None)
        return nearest is None or mounts[nearest][-1] == nearest

    mounts |= {path: _EMPTY_FOLDER if path.is_dir() else empty for path in masks if visible(path)}
    mounts |= {path: empty for path in _sockets() if visible(path)}
    if INNER_TEMP not in layout.roots:
        # Commands write in the temp folder, so they could turn the way to a mount point into a link.
        for path in [path for path in mounts if INNER_TEMP in path.parents]:
            mounts.setdefault(INNER_TEMP / path.parts[2], _EMPTY_FOLDER)
    return mounts


def _options(mounts: Mounts) -> list[str]:
    """Outer folders first. Empty ones are sealed last, once the mount points in them exist."""
    root = mounts.pop(Path("/"), ("--ro-bind", "/"))
    options = [*root, "/", *_DEVICES, *(part for path in sorted(mounts) for part in (*mounts[path], path))]
    sealed = (path for path, how in mounts.items() if how == _EMPTY_FOLDER and path != Path("/var/tmp"))
    return [*map(str, options), *(part for path in sealed for part in ("--remount-ro", str(path)))]


def _toolchains(setup: Setup, program: str) -> set[Path]:
    """What commands need, and may be in a folder that the sandbox empties."""
    folders = [Path(each) for each in (*setup.site.env.get("PATH", "").split(os.pathsep), os.path.dirname(program))]
    prefixes = [each.parent for each in folders if each.name == "bin" and os.path.isdir(each.parent / "lib")]
    others = [
        cache_dir() / "programs",
        setup.site.project,
        Path("/run/current-system"),
        Path("/etc/resolv.conf").resolve(),
    ]
    return {path for path in (*folders, *prefixes, *others) if ".." not in path.parts and os.path.exists(path)}


def _sockets() -> set[Path]:
    """The socket files that are being served now, wherever they are."""
    lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
    names = {line.split(maxsplit=7)[-1] for line in lines}
    found = (Path(name) for name in names if name.startswith("/") and os.path.exists(name))
    return {path.resolve() for path in found if path.is_socket() and not path.is_relative_to("/dev")}
