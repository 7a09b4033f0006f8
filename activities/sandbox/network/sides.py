"""The two networks that the gateway stands between. A socket stays in the one where it was made."""

import ctypes
import os
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

LOOPBACKS = ("127.0.0.1", "::1")
_SOCK_DIAG, _DUMP, _BY_FAMILY, _LISTENING, _ATTACH_FILTER = 4, 0x301, 20, 1 << 10, 26
_REFUSAL = 0x14  # TCP's flags RST and ACK


@dataclass(frozen=True)
class Listener:
    address: str
    port: int
    inode: int


class Side:
    """The user's network."""

    def make(self, family: int, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> socket.socket:
        return socket.socket(family, kind, protocol)

    def listen(self, address: str, port: int) -> socket.socket:
        made = self.make(family_of(address))
        try:
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            made.bind((address, port))
            made.listen(1024)
        except OSError:
            made.close()
            raise
        made.setblocking(False)
        return made

    def connect(self, address: str, port: int, seconds: float = 20) -> socket.socket:
        made = self.make(family_of(address))
        try:
            made.settimeout(seconds)
            made.connect((address, port))
        except OSError:
            made.close()
            raise
        made.settimeout(None)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made

    def listeners(self) -> list[Listener]:
        """Those that the loopback leads to. Linux answers this in microseconds; /proc/net/tcp takes milliseconds."""
        found = (each for family in (socket.AF_INET, socket.AF_INET6) for each in self._dump(family))
        return [each for each in found if each.address in LOOPBACKS]

    @cached_property
    def _kernel(self) -> socket.socket:
        return self.make(socket.AF_NETLINK, socket.SOCK_RAW, _SOCK_DIAG)

    def _dump(self, family: int) -> Iterator[Listener]:
        self._kernel.send(struct.pack("IHH8xBBxxI48x", 72, _BY_FAMILY, _DUMP, family, socket.IPPROTO_TCP, _LISTENING))
        while True:
            reply, at = self._kernel.recv(65536), 0
            while at < len(reply):
                length, kind = struct.unpack_from("IH", reply, at)
                if kind != _BY_FAMILY:
                    return
                port, packed = struct.unpack_from("!H2x4s" if family == socket.AF_INET else "!H2x16s", reply, at + 20)
                address = socket.inet_ntop(family, packed).removeprefix("::ffff:")
                address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
                yield Listener(address, port, struct.unpack_from("I", reply, at + 84)[0])
                at += length


class Inside(Side):
    """The session's network, reached through its door."""

    def __init__(self, door: socket.socket) -> None:
        self._door, self._lock = door, threading.Lock()

    def make(self, family: int, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> socket.socket:
        with self._lock:
            self._door.sendall(bytes([family, kind, protocol]))
            answer, descriptors, _, _ = socket.recv_fds(self._door, 1, 1)
        if not answer:
            raise ConnectionResetError("the sandbox's network could not be entered")
        if not descriptors:
            raise OSError(answer[0], os.strerror(answer[0]))
        return socket.socket(fileno=descriptors[0])

    def watch(self, family: int, test: list[tuple[int, int, int, int]]) -> socket.socket:
        """A socket that gets the start of each TCP packet that passes a test, which is in the kernel's BPF."""
        steps = [*test, (6, 0, 0, 64), (6, 0, 0, 0)]  # keep it; drop it
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        watcher = self.make(family, socket.SOCK_RAW, socket.IPPROTO_TCP)
        watcher.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", len(steps), ctypes.addressof(code)))
        return watcher

    def watch_refusals(self) -> list[socket.socket]:
        watchers = []
        for family in (socket.AF_INET, socket.AF_INET6):
            with suppress(OSError):  # no IPv6
                watchers.append(self.watch(family, [(0x30, 0, 0, _tcp_start(family) + 13), (0x15, 0, 1, _REFUSAL)]))
        return watchers


def refused_ports(watcher: socket.socket) -> set[int]:
    ports = set()
    with suppress(BlockingIOError):
        for _ in range(1000):
            port, sequence = struct.unpack_from(
                "!H2xI", watcher.recv(64, socket.MSG_DONTWAIT), _tcp_start(watcher.family)
            )
            if sequence == 0:  # any other ends a connection that was made
                ports.add(port)
    return ports


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _tcp_start(family: int) -> int:
    return 20 if family == socket.AF_INET else 0
