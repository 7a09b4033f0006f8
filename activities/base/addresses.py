"""Tells public addresses from local and private ones. It looks nothing up: a lookup can carry data out."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

LOCAL_DOMAINS = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa")
NAT64 = ip_network("64:ff9b::/96")


def is_private_address(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        # These forms lead to the IPv4 address inside them.
        inner = IPv4Address(ip.packed[-4:]) if ip in NAT64 else ip.ipv4_mapped or ip.sixtofour
        if inner is None and (ip.is_site_local or ip.is_reserved):
            return True
        ip = inner or ip
    return ip.is_multicast or not ip.is_global


def is_private_host(host: str) -> bool:
    """What the name alone shows. Any other name is judged again by the address that it leads to."""
    try:
        return is_private_address(host if ":" in host else socket.inet_ntoa(socket.inet_aton(host)))
    except OSError, ValueError:
        return "." not in host or host.endswith(LOCAL_DOMAINS)
