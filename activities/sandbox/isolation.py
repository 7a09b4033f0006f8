"""What bubblewrap has no option for: entering the network of a sandbox that is running."""

import fcntl
import json
import os
import shutil
import socket
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from vamp.activities.sandbox.local import NOTHING, start_detached
from vamp.activities.sandbox.network.sidecar import DOOR

LOOPBACK_RECORD = "loopback.json"
_NS_GET_USERNS = 0xB701


def network_name(folder: Path) -> str:
    return str(os.stat(_namespace(folder)).st_ino)


def join_loopback(folder: Path, stack: ExitStack) -> tuple[list[str], list[int]]:
    """A command prefix that enters the network of the session's other sandboxes, and the descriptors that it needs."""
    if nsenter := shutil.which("nsenter", path=os.defpath):
        for record in folder.parent.glob(f"*/{LOOPBACK_RECORD}"):
            with suppress(OSError):
                network, *owners = _open_network(record.parent, stack)
                as_owner = [f"--user=/proc/self/fd/{owners[0]}", "--preserve-credentials"] if owners else []
                return [nsenter, f"--net=/proc/self/fd/{network}", *as_owner], [network, *owners]
    return [], []


def start_door(folder: Path) -> socket.socket:
    ours, theirs = socket.socketpair()
    with ExitStack() as stack, theirs:
        keep = _open_network(folder, stack)
        argv = [sys.executable, "-I", "-S", str(DOOR), *map(str, keep)]
        start_detached(argv, {}, keep, input=theirs.fileno(), output=NOTHING)
    return ours


def _namespace(folder: Path) -> str:
    os.close(os.open(folder / "requests", os.O_WRONLY | os.O_NONBLOCK))  # its runner is alive
    try:
        return f"/proc/{json.loads((folder / LOOPBACK_RECORD).read_bytes())['child-pid']}/ns/net"
    except ValueError, KeyError:
        raise ProcessLookupError("the sandbox has not started") from None


def _open_network(folder: Path, stack: ExitStack) -> list[int]:
    """The network's namespace, and the user namespace that anyone but root must enter first."""
    network = os.open(_namespace(folder), os.O_RDONLY)
    stack.callback(os.close, network)
    if os.path.samestat(os.fstat(network), os.stat("/proc/self/ns/net")):
        raise ProcessLookupError("the sandbox has no network of its own")
    if os.getuid() == 0:
        return [network]
    owner = fcntl.ioctl(network, _NS_GET_USERNS)
    stack.callback(os.close, owner)
    return [network, owner]
