"""Makes a command's connection on the user's network: directly, or through the user's own proxy."""

import select
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, unquote, urlsplit

from vamp.activities.base.hosts import pattern_for
from vamp.activities.sandbox.network.own_ports import own_ports, temporal_address
from vamp.activities.sandbox.network.policy import Policy, Refused
from vamp.activities.sandbox.network.sides import LOOPBACKS, Side, family_of
from vamp.activities.sandbox.network.surroundings import Surroundings, login_in
from vamp.protocol.hosts import LOOPBACK, join_host, split_host
from vamp.settings.home import Home

CONNECT_SECONDS = 20


@dataclass(frozen=True)
class Route:
    """Where a permitted connection goes."""

    name: str
    port: int
    addresses: list[str]  # judged, so the name is not looked up again
    proxy: SplitResult | None = None


def route_to(scheme: str, name: str, port: int, policy: Policy, around: Surroundings, home: Home) -> Route:
    """Raises `Refused`, or OSError if the name leads nowhere."""
    if name == LOOPBACK and port in own_ports(home):
        raise Refused("own", join_host(name, port))
    policy.check_name(name, port)
    if name == LOOPBACK:
        return Route(name, port, [*LOOPBACKS])
    proxy = _proxy_for(scheme, name, port, around.proxies)
    try:
        addresses = _resolve(name)
    except OSError:
        if not proxy:
            raise
        addresses = []  # on many networks, only the proxy can look names up
    for address in addresses:
        local = _is_local(address)
        if (local and port in own_ports(home)) or _is_temporal(address, port, home):
            raise Refused("own", pattern_for(name, port))
        policy.check_address(name, port, address, local=local)
        proxy = None if local else proxy
    return Route(name, port, addresses, proxy)


def dial(route: Route, trust: Callable[[], ssl.SSLContext], *, tunnel: bool = True) -> socket.socket:
    """Without `tunnel`, the connection may be to an HTTP proxy, which is then to be sent whole URLs."""
    if not (proxy := route.proxy):
        return _first_to_answer(route.addresses, route.port)
    usual = {"http": 80, "https": 443}.get(proxy.scheme, 1080)
    connection = _first_to_answer(_resolve(proxy.hostname or ""), proxy.port or usual)
    try:
        connection.settimeout(CONNECT_SECONDS)
        if proxy.scheme == "https":
            connection = _decrypted(connection, trust(), proxy.hostname or "")
        if proxy.scheme.startswith("socks5"):
            _ask_socks(connection, proxy, route)
        elif tunnel:
            _ask_http(connection, proxy, route)
        connection.settimeout(None)
    except BaseException:
        connection.close()
        raise
    return connection


def exists(name: str, around: Surroundings) -> bool:
    with suppress(OSError):
        return bool(_proxy_for("https", name, 443, around.proxies) or _resolve(name))
    return False


def _resolve(name: str) -> list[str]:
    if name.endswith(".invalid"):  # RFC 6761: no server is to be asked
        raise OSError("no such name can exist")
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except UnicodeError as error:
        raise OSError(str(error)) from error
    return [*dict.fromkeys(str(each[4][0]).removeprefix("::ffff:").partition("%")[0] for each in found)]


def _is_local(address: str) -> bool:
    if (ip := ip_address(address)).is_loopback or ip.is_unspecified:
        return True
    with suppress(OSError), socket.socket(family_of(address), socket.SOCK_DGRAM) as probe:
        probe.connect((address, 9))  # which sends nothing, and picks the address that it would send from
        return bool(probe.getsockname()[0] == address)
    return False


def _is_temporal(address: str, port: int, home: Home) -> bool:
    name, _, its_port = temporal_address(home).rpartition(":")
    return its_port == str(port) and address in _resolve(name.strip("[]"))


def _first_to_answer(addresses: list[str], port: int) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):
            return Side().connect(address, port, seconds=3)  # as when IPv6 is set up and leads nowhere
    return Side().connect(addresses[-1], port, CONNECT_SECONDS)


def _proxy_for(scheme: str, name: str, port: int, proxies: dict[str, str]) -> SplitResult | None:
    url = proxies.get("http" if scheme == "http" else "https") or proxies.get("all")
    if not url or any(_exempts(each, name, port) for each in proxies.get("no", "").replace(",", " ").split()):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def _exempts(entry: str, name: str, port: int) -> bool:
    with suppress(ValueError):
        return ip_address(name) in ip_network(entry, strict=False)
    with suppress(ValueError):
        domain, only = split_host(entry.lstrip("*."))
        return f".{name}".endswith(f".{domain}") and only in (None, port)
    return entry == "*"


def _decrypted(connection: socket.socket, trust: ssl.SSLContext, name: str) -> socket.socket:
    """A plain connection that leads into a TLS one, so that it can be spliced, or carry TLS of its own."""
    secure, (near, far) = trust.wrap_socket(connection, server_hostname=name), socket.socketpair()

    def pump() -> None:  # one thread, because TLS cannot be read and written at once
        with secure, far, suppress(OSError):
            poll = select.poll()
            for each in (secure, far):
                poll.register(each, select.POLLIN)
            while True:
                ready = secure.pending() or secure.fileno() in dict(poll.poll())
                source, sink = (secure, far) if ready else (far, secure)
                secure.setblocking(False)  # what has arrived may be no data, only TLS's own talk
                with suppress(ssl.SSLWantReadError):
                    if not (piece := source.recv(1 << 16)):
                        return
                    secure.setblocking(True)
                    sink.sendall(piece)

    threading.Thread(target=pump, daemon=True).start()
    return near


def _ask_http(connection: socket.socket, proxy: SplitResult, route: Route) -> None:
    target, login = join_host(route.name, route.port), login_in(proxy)
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}", *([f"Proxy-Authorization: {login}"] if login else [])]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    head = b""
    while not head.endswith(b"\r\n\r\n") and len(head) < 16_384:
        head += _exactly(connection, 1)  # what follows is the server's
    if not (status := head[9:12]).startswith(b"2"):
        raise OSError(f"the user's proxy answered {int(status) if status.isdigit() else 'nonsense'}")


def _ask_socks(connection: socket.socket, proxy: SplitResult, route: Route) -> None:
    def counted(text: str | None) -> bytes:
        return bytes([len(data := unquote(text or "").encode())]) + data

    connection.sendall(b"\5\2\0\2")
    if _exactly(connection, 2) == b"\5\2":
        connection.sendall(b"\1" + counted(proxy.username) + counted(proxy.password))
        if _exactly(connection, 2)[1]:
            raise OSError("the user's proxy refused its password")
    connection.sendall(b"\5\1\0\3" + counted(route.name) + route.port.to_bytes(2))
    _, failure, _, kind = _exactly(connection, 4)
    if failure:
        raise OSError(f"the user's proxy answered with SOCKS error {failure}")
    _exactly(connection, 2 + ({1: 4, 4: 16}.get(kind) or _exactly(connection, 1)[0]))


def _exactly(connection: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (piece := connection.recv(count - len(data))):
            raise OSError("the user's proxy hung up")
        data += piece
    return data
