"""Makes two loopbacks look like one: a port that is listened on at one side is opened at the other."""

import os
import selectors
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from vamp.activities.sandbox.network.own_ports import own_ports
from vamp.activities.sandbox.network.relay import relay
from vamp.activities.sandbox.network.sides import LOOPBACKS, Inside, Listener, Side, refused_ports
from vamp.settings.home import Home

MOST_PORTS = 256  # that are open to the user at once

Serve = Callable[[socket.socket], None]


class Servers:
    """The gateway's own listening sockets, at both sides."""

    def __init__(self) -> None:
        self.selector, self.inodes = selectors.DefaultSelector(), set[int]()

    def open(self, side: Side, port: int, serve: Serve, addresses: tuple[str, ...] = LOOPBACKS) -> list[socket.socket]:
        opened = [side.listen(addresses[0], port)]
        for address in addresses[1:]:
            with suppress(OSError):  # no IPv6
                opened.append(side.listen(address, port_of(opened)))
        for each in opened:
            self.selector.register(each, selectors.EVENT_READ, serve)
            self.inodes.add(os.fstat(each.fileno()).st_ino)
        return opened

    def close(self, opened: list[socket.socket]) -> None:
        for each in opened:
            self.selector.unregister(each)
            self.inodes.remove(os.fstat(each.fileno()).st_ino)
            each.close()

    def others(self, side: Side) -> dict[int, Listener]:
        return {each.port: each for each in side.listeners() if each.inode not in self.inodes}


class Loopback:
    def __init__(self, inside: Inside, servers: Servers, home: Home, serve: Callable[[int, socket.socket], None]):
        self.inside, self._outside, self._servers, self._home, self._serve = inside, Side(), servers, home, serve
        self._watchers = inside.watch_refusals()
        self._shown: dict[int, list[socket.socket]] = {}  # the session's ports, on the user's loopback
        self._lent: dict[int, list[socket.socket]] = {}  # and the user's, on the session's
        self._own: tuple[dict[int, Listener], set[int]] | None = None
        self.sessions: dict[int, Listener] = {}
        self._users: dict[int, Listener] = {}

    @property
    def shown(self) -> dict[int, int]:
        """Each port of the session's, and its number for the user."""
        return {port: port_of(opened) for port, opened in self._shown.items()}

    def update(self, allowed: Callable[[int], bool] | None) -> set[int]:
        """Returns the user's ports to which a connection has been refused since the last time."""
        refused = {port for watcher in self._watchers for port in refused_ports(watcher)}
        self.sessions = self._servers.others(self.inside)
        matters = allowed or refused or self.sessions.keys() - self._shown.keys()
        self._users = self._servers.others(self._outside) if matters else {}
        users = self._users.keys() - self.sessions.keys()
        lent = {port for port in users if allowed and allowed(port) and not self.is_own(port)}
        for opened, wanted in ((self._shown, self.sessions.keys()), (self._lent, lent)):
            for port in opened.keys() - wanted:
                self._servers.close(opened.pop(port))
        for port in sorted(self.sessions.keys() - self._shown.keys())[: MOST_PORTS - len(self._shown)]:
            self._show(port)
        for port in lent - self._lent.keys():
            with suppress(OSError):  # a command has just taken it
                self._lent[port] = self._servers.open(self.inside, port, partial(self._serve, port))
        return refused & users - lent

    def is_own(self, port: int) -> bool:
        if not self._own or self._own[0] != self._users:
            self._own = self._users, own_ports(self._home)
        return port in self._own[1]

    def _show(self, port: int) -> None:
        for number in (0,) if port in self._users or self.is_own(port) else (port, 0):
            with suppress(OSError):
                self._shown[port] = self._servers.open(self._outside, number, partial(self.enter, port))
                return

    def enter(self, port: int, connection: socket.socket) -> None:
        if listener := self.sessions.get(port):
            with self.inside.connect(listener.address, port) as server:
                relay(connection, server)


def port_of(opened: list[socket.socket]) -> int:
    return int(opened[0].getsockname()[1])
