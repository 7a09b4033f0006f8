"""What bubblewrap has no option for: sharing a loopback, and shutting out the host's abstract sockets."""

import ctypes
import fcntl
import json
import os
import shutil
import struct
from contextlib import ExitStack, suppress
from pathlib import Path

LOOPBACK_RECORD = "loopback.json"
_NS_GET_USERNS = 0xB701
_PR_SET_NO_NEW_PRIVS, _LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF = 38, 444, 446
_SCOPE_ABSTRACT_UNIX_SOCKET = 1


def join_loopback(folder: Path, stack: ExitStack) -> tuple[list[str], list[int]]:
    """A command prefix that enters the network of the session's other sandboxes, and the descriptors that it needs."""
    if nsenter := shutil.which("nsenter", path=os.defpath):
        for record in folder.parent.glob(f"*/{LOOPBACK_RECORD}"):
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


def shut_out_abstract_sockets() -> bool:
    """For this thread and what it starts, for good. Such sockets, as X11's, come with the host's network.

    False before Linux 6.12, or with Landlock off.
    """
    libc, rules = ctypes.CDLL(None), struct.pack("QQQ", 0, 0, _SCOPE_ABSTRACT_UNIX_SOCKET)
    ruleset = libc.syscall(_LANDLOCK_CREATE_RULESET, rules, ctypes.c_size_t(len(rules)), 0)
    if ruleset < 0:
        return False
    try:
        libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        return bool(libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0) == 0)
    finally:
        os.close(ruleset)
