"""Host patterns, such as `*.example.org` and `localhost:5432`, and what a command is granted of the network."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import Literal

from vamp.activities.base.addresses import is_private_address, is_private_host
from vamp.protocol.hosts import join_host, split_host

WEB_PORTS = (80, 443)
# No machine has these for its own. VPNs and package caches hand them out in place of public addresses.
_STAND_INS = [*map(ip_network, ("198.18.0.0/15", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"))]


@dataclass(frozen=True)
class Grant:
    """What one command may reach, beyond the hosts that are always allowed."""

    scope: Literal["named", "public", "all"] = "named"
    hosts: tuple[str, ...] = ()
    remember: bool = False  # the user said "always", so the hosts that it reaches are saved


@dataclass(frozen=True)
class HostRules:
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


def pattern_for(name: str, port: int) -> str:
    return join_host(name, None if port in WEB_PORTS and not is_internal(name) else port)


def any_covers(patterns: Iterable[str], name: str, port: int | None) -> bool:
    return any(fnmatchcase(name, glob) and only in (None, port) for glob, only in map(split_host, patterns))


def any_allows(patterns: Iterable[str], name: str, port: int | None) -> bool:
    """`*` and `*.com` are about the web: they open nothing on the user's own machine or network."""
    return any_covers([each for each in patterns if each[0] != "*" or not is_internal(name)], name, port)


def is_internal(name: str) -> bool:
    """Whether a name, an address or a pattern shows by itself that it is not on the public internet."""
    try:
        return is_private_address(name) and not any(ip_address(name) in each for each in _STAND_INS)
    except ValueError:
        return name[:1] != "*" and ("*" in name or is_private_host(name))
