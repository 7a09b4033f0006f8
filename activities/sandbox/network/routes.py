"""Changes the routes of a session's network, in the kernel's own format, since `ip` may not be installed."""

import errno
import os
import socket
import struct
from ipaddress import IPv4Network

from vamp.activities.sandbox.network.sides import Inside

GATEWAYS_MARK = 4  # a type of service that programs don't use
_NEW_ROUTE, _NEW_RULE, _DELETE_RULE, _CREATE, _ANSWER = 24, 32, 33, 0x600, 0x5
_LOCAL_TABLE, _LOOK_UP, _DROP = 255, 1, 6
_DESTINATION, _SOURCE, _INTERFACE, _PRIORITY, _PROTOCOL, _SOURCE_PORTS = 1, 2, 4, 6, 22, 23


def make_local(inside: Inside, addresses: IPv4Network) -> None:
    """ip route add local ADDRESSES dev lo"""
    head = bytes([socket.AF_INET, addresses.prefixlen, 0, 0, _LOCAL_TABLE, 3, 254, 2])
    _ask(inside, _NEW_ROUTE, head, {_DESTINATION: addresses.network_address.packed, _INTERFACE: struct.pack("I", 1)})


def hold_refusals(inside: Inside) -> None:
    """Off the loopback, only the gateway's sockets may answer. A client then waits, and the gateway has time to listen.

    A client's own port is above the range, so its packets pass.
    """

    def rule(kind: int, priority: int, action: int, more: dict[int, bytes], *, bits: int = 0, mark: int = 0) -> None:
        head = bytes([socket.AF_INET, 0, bits, mark, _LOCAL_TABLE if action == _LOOK_UP else 0, 0, 0, action])
        _ask(inside, kind, head, {_PRIORITY: struct.pack("I", priority)} | more)

    rule(_NEW_RULE, 1, _LOOK_UP, {_SOURCE: bytes([127, 0, 0, 0])}, bits=8)
    rule(_NEW_RULE, 2, _LOOK_UP, {}, mark=GATEWAYS_MARK)
    rule(_NEW_RULE, 3, _DROP, {_PROTOCOL: bytes([socket.IPPROTO_TCP]), _SOURCE_PORTS: struct.pack("HH", 1, 32767)})
    rule(_NEW_RULE, 4, _LOOK_UP, {})
    rule(_DELETE_RULE, 0, _LOOK_UP, {})  # the kernel's own, which would come first


def _ask(inside: Inside, kind: int, head: bytes, fields: dict[int, bytes]) -> None:
    body = head + bytes(4)
    for key, value in fields.items():
        body += struct.pack("HH", 4 + len(value), key) + value + bytes(-len(value) % 4)
    flags = _ANSWER | (0 if kind == _DELETE_RULE else _CREATE)
    with inside.make(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(struct.pack("IHH8x", 16 + len(body), kind, flags) + body)
        error = -struct.unpack_from("i", kernel.recv(4096), 16)[0]
        if error not in (0, errno.EEXIST, errno.ENOENT):  # an earlier gateway has done it
            raise OSError(error, os.strerror(error))
