"""The OS sandbox of Linux: the machine's files, read-only, in namespaces of its own."""

import asyncio
import fcntl
import json
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from vamp.activities.sandbox.backend import INNER_SPOOL, Channel, runner_arguments
from vamp.activities.sandbox.environment import confined_environment
from vamp.activities.sandbox.layout import Layout, scratch_root
from vamp.activities.sandbox.local import BASH, Local
from vamp.activities.session import Session
from vamp.store.home import cache_dir, write_private

MOST_PROCESSES = 4096  # threads count too
TEMP = Path("/tmp")
# Sockets live in these, and a read-only mount doesn't stop a connection.
_EMPTIED = ("/run", "/var/run", "/var/tmp", "/mnt/wsl", "/mnt/wslg")
_NS_GET_USERNS = 0xB701


class Bubblewrap(Local):
    name = "bubblewrap"
    confines = True
    program = "bwrap"

    def environment(self, session: Session, layout: Layout) -> dict[str, str]:
        return confined_environment(session, TEMP, layout.cache, layout.network) | {"VAMP_ULIMIT": "1"}

    def settings(self, session: Session, layout: Layout) -> object:
        return layout.fingerprint(), super().settings(session, layout)

    def inner_path(self, layout: Layout, path: Path) -> Path:
        return TEMP / path.name if path.parent == layout.temp else path

    def trial(self) -> list[str]:
        return [self.program, *_isolation(), "--unshare-net", "--ro-bind", "/", "/", *_DEVICES, BASH, "-c", ":"]

    def wrap(self, session: Session, layout: Layout, argv: list[str]) -> list[str]:
        options = [*_isolation(), "--unshare-net", *_mounts(session, layout, argv[0])]
        return [self.program, *options, "--chdir", str(layout.workspace), "--", *argv]

    async def start(self, session: Session, layout: Layout, folder: Path) -> Channel:
        mounts = await asyncio.to_thread(_mounts, session, layout, BASH, folder / "spool")
        argv = [self.program, *_isolation(), *mounts, "--as-pid-1"]
        with ExitStack() as stack:
            keep = []
            if not layout.network:
                joining, keep = _join_loopback(folder, stack)
                info = stack.enter_context(open(folder / "loopback.json", "wb")).fileno()
                argv = [*joining, *argv, "--info-fd", str(info), *([] if joining else ["--unshare-net"])]
                keep.append(info)
            argv += ["--", BASH, *runner_arguments(INNER_SPOOL, MOST_PROCESSES)]
            return await self.spawn(argv, self.environment(session, layout), folder, keep)


_DEVICES = ("--dev", "/dev", "--proc", "/proc")


def _isolation() -> list[str]:
    options = ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:  # root often works in a checkout that another user owns
        return [*options, "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "--cap-add", "CAP_CHOWN"]
    return [*options, "--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]


def _mounts(session: Session, layout: Layout, program: str, spool: Path | None = None) -> list[str]:
    empty = session.home.run / "empty"
    if not empty.exists():
        write_private(empty, b"")
    masks = layout.masks()
    places = (*_EMPTIED, session.env.get("XDG_RUNTIME_DIR", ""), scratch_root())
    emptied = {Path(each).resolve() for each in places if os.path.isdir(each)} - {TEMP}
    covered = {TEMP, *emptied}
    mounts: dict[Path, tuple[str | Path, ...]] = {TEMP: ("--bind", layout.temp)}
    mounts |= dict.fromkeys(emptied, ("--tmpfs",))
    for path in _toolchains(session, program):
        if not covered.isdisjoint(path.parents) and path not in covered and not layout.holds(path):
            if {*masks}.isdisjoint(path.resolve().parents):
                mounts[path] = ("--ro-bind", path)
    for socket in _sockets():
        if covered.isdisjoint(socket.parents) and {*masks}.isdisjoint(socket.parents) and not layout.holds(socket):
            mounts[socket] = ("--ro-bind", empty)
    mounts |= {path: ("--bind" if layout.writable else "--ro-bind", path) for path in (*layout.roots, *layout.pins())}
    mounts |= {path: ("--ro-bind", path) for path in layout.guards()}
    for mask in masks:
        if covered.isdisjoint(mask.parents) or any(parent in mounts for parent in {*mask.parents} - covered):
            mounts[mask] = ("--tmpfs",) if mask.is_dir() else ("--ro-bind", empty)
    mounts[layout.cache] = ("--bind", layout.cache)
    if spool:
        mounts[INNER_SPOOL] = ("--bind", spool)
    if TEMP not in layout.roots:
        # Commands write in the temp folder, so they could turn the way to a mount point into a link.
        for path in [path for path in mounts if TEMP in path.parents]:
            mounts.setdefault(TEMP / path.parts[2], ("--tmpfs",))
    root = mounts.pop(Path("/"), ("--ro-bind", "/"))
    options = [*root, "/", *_DEVICES, *(part for path in sorted(mounts) for part in (*mounts[path], path))]
    sealed = (path for path, how in mounts.items() if how == ("--tmpfs",) and path != Path("/var/tmp"))
    return [*map(str, options), *(part for path in sealed for part in ("--remount-ro", str(path)))]


def _toolchains(session: Session, program: str) -> list[Path]:
    """What commands need, and may be in a folder that the sandbox empties."""
    folders = [Path(each) for each in (*session.env.get("PATH", "").split(os.pathsep), os.path.dirname(program))]
    prefixes = [each.parent for each in folders if each.name == "bin" and os.path.isdir(each.parent / "lib")]
    others = [
        cache_dir() / "programs",
        session.project,
        Path("/run/current-system"),
        Path("/etc/resolv.conf").resolve(),
    ]
    found = {path for path in (*folders, *prefixes, *others) if path.is_absolute() and os.path.exists(path)} - {TEMP}
    return [path for path in found if found.isdisjoint(path.parents) and ".." not in path.parts]


def _sockets() -> set[Path]:
    """The socket files that are being served now, wherever they are."""
    lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
    names = {line.split(maxsplit=7)[-1] for line in lines}
    found = (Path(name) for name in names if name.startswith("/") and os.path.exists(name))
    return {path.resolve() for path in found if path.is_socket() and not path.is_relative_to("/dev")}


def _join_loopback(folder: Path, stack: ExitStack) -> tuple[list[str], list[int]]:
    """A command prefix that enters the network of the session's other sandboxes, and the descriptors that it needs."""
    if nsenter := shutil.which("nsenter", path=os.defpath):
        for record in folder.parent.glob("*/loopback.json"):
            with suppress(OSError, ValueError, KeyError):
                os.close(os.open(record.with_name("requests"), os.O_WRONLY | os.O_NONBLOCK))  # its runner is alive
                network = os.open(f"/proc/{json.loads(record.read_bytes())['child-pid']}/ns/net", os.O_RDONLY)
                stack.callback(os.close, network)
                if os.path.samestat(os.fstat(network), os.stat("/proc/self/ns/net")):
                    continue
                prefix = [nsenter, f"--net=/proc/self/fd/{network}"]
                if os.getuid() == 0:
                    return prefix, [network]
                owner = fcntl.ioctl(network, _NS_GET_USERNS)
                stack.callback(os.close, owner)
                return [*prefix, f"--user=/proc/self/fd/{owner}", "--preserve-credentials"], [network, owner]
    return [], []
