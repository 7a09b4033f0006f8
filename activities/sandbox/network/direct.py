"""Serves programs that know no proxy, such as psql. Names lead to made-up addresses, at which the gateway listens."""

import re
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Network
from pathlib import Path

from vamp.activities.sandbox.network.routes import GATEWAYS_MARK, hold_refusals, make_local
from vamp.activities.sandbox.network.sides import Inside

MADE_UP = IPv4Network("198.18.0.0/15")
PRIVATE = [*map(IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"))]
IDLE_SECONDS = 10  # for which a port stays open, since a command's own server cannot have it meanwhile
# Unless it is for 127.*: of the flags SYN and ACK, only SYN.
_FIRST_PACKETS = [(0x30, 0, 0, 16), (0x15, 4, 0, 127), (0x30, 0, 0, 33), (0x54, 0, 0, 0x12), (0x15, 0, 1, 0x02)]


class Direct:
    def __init__(
        self, inside: Inside, exists: Callable[[str], bool], serve: Callable[[str, int, socket.socket], None]
    ) -> None:
        """Raises OSError where the network's routes are not the user's to change, as in Docker."""
        self._inside, self._exists, self._serve = inside, exists, serve
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._listening: set[tuple[str, int]] = set()
        self._lock = threading.Lock()
        hold_refusals(inside)
        for addresses in (MADE_UP, *PRIVATE):
            make_local(inside, addresses)
        _in_thread(self._watch, inside.watch(socket.AF_INET, _FIRST_PACKETS))
        for server in _name_servers():
            self.take(server)
            asked = inside.make(socket.AF_INET, socket.SOCK_DGRAM)
            asked.bind((server, 53))
            _in_thread(self._hear, asked)

    def take(self, host: str) -> None:
        """Leads an address to the gateway. A name needs nothing."""
        with suppress(ValueError):
            make_local(self._inside, IPv4Network(host))

    def _watch(self, watcher: socket.socket) -> None:
        while packet := watcher.recv(64):
            place = socket.inet_ntoa(packet[16:20]), int.from_bytes(packet[22:24])
            if place not in self._listening and len(self._listening) < 256:
                self._listening.add(place)
                _in_thread(self._listen, *place)

    def _listen(self, address: str, port: int) -> None:
        """The client sends its first packet again after a second."""
        with suppress(OSError), self._inside.make(socket.AF_INET) as server:
            server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            server.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, GATEWAYS_MARK)
            server.bind((address, port))
            server.listen(1024)
            server.settimeout(IDLE_SECONDS)
            while True:
                self._serve(self._names.get(address, address), port, server.accept()[0])
        self._listening.discard((address, port))

    def _hear(self, asked: socket.socket) -> None:
        while True:
            _in_thread(self._answer, asked, *asked.recvfrom(512))

    def _answer(self, asked: socket.socket, query: bytes, client: tuple[str, int]) -> None:
        with suppress(IndexError, ValueError, OSError, struct.error):
            labels, at = [], 12
            while query[at]:
                labels.append(query[at + 1 : (at := at + 1 + query[at])].decode().lower())
            exists, record = self._exists(name := ".".join(labels)), b""
            if exists and query[at + 1 : at + 3] == b"\0\1":
                record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(self._address_of(name))
            head = query[:2] + struct.pack("!HHH4x", 0x8180 if exists else 0x8183, 1, bool(record))
            asked.sendto(head + query[12 : at + 5] + record, client)

    def _address_of(self, name: str) -> str:
        with self._lock:
            address = self._addresses.setdefault(name, str(MADE_UP[len(self._addresses) + 1]))
            self._names[address] = name
        return address


def _name_servers() -> set[str]:
    settings = Path("/etc/resolv.conf")
    found = re.findall(r"(?m)^nameserver\s+([\d.]+)\s*$", settings.read_text() if settings.exists() else "")
    return set(found) or {"127.0.0.1"}


def _in_thread[*A](function: Callable[[*A], None], *arguments: *A) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()
