"""The HTTP proxy that commands are pointed at. Each connection has a thread."""

import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import h11

from vamp.activities.sandbox.network.dialing import Route, dial
from vamp.activities.sandbox.network.policy import Refused
from vamp.activities.sandbox.network.relay import PIECE, copy, relay
from vamp.activities.sandbox.network.surroundings import Registry, login_in
from vamp.protocol.hosts import join_host, split_host

_NOT_PASSED_ON = (b"host", b"expect", b"proxy-connection", b"proxy-authorization")


class Origin(NamedTuple):
    scheme: str
    name: str
    port: int


@dataclass(frozen=True)
class Exit:
    """What one command's connections go out by."""

    route: Callable[[Origin], Route]  # which raises `Refused`
    tell: Callable[[Origin, Exception | None], None]  # how a connection went
    registries: list[Registry]
    trust: Callable[[], ssl.SSLContext]
    posing_as: Callable[[str], ssl.SSLContext]

    def logins(self, origin: Origin) -> list[Registry]:
        return [
            each for each in self.registries if each.authorization and origin == (each.scheme, each.name, each.port)
        ]

    def open(self, origin: Origin, *, tunnel: bool = True, secure: bool = False) -> tuple[socket.socket, Route]:
        try:
            route = self.route(origin)
            connection = dial(route, self.trust, tunnel=tunnel)
            if secure:
                connection = self.trust().wrap_socket(connection, server_hostname=origin.name)
        except (Refused, OSError) as error:
            self.tell(origin, error)
            raise
        self.tell(origin, None)
        return connection, route


class Peer:
    def __init__(self, connection: socket.socket, role: Any) -> None:
        self.connection, self.http = connection, h11.Connection(role, max_incomplete_event_size=1 << 17)

    def receive(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self.connection.recv(1 << 16))
        return event

    def send(self, event: h11.Event) -> None:
        self.connection.sendall(self.http.send(event) or b"")

    def pass_body(self, to: Peer) -> None:
        while isinstance(event := self.receive(), h11.Data):
            to.send(event)
        to.send(h11.EndOfMessage())


def serve_proxy(connection: socket.socket, exit: Exit) -> None:
    _serve(Peer(connection, h11.SERVER), exit, None)


def serve_port(connection: socket.socket, exit: Exit, name: str, port: int) -> None:
    """For a connection that was made to the port itself, not to the proxy."""
    for origin in (Origin("http", name, port), Origin("https", name, port)):
        if exit.logins(origin):
            return _serve_registry(connection, exit, origin)
    with exit.open(Origin("tcp", name, port))[0] as server:
        relay(connection, server)


def _serve_registry(connection: socket.socket, exit: Exit, origin: Origin) -> None:
    if origin.scheme == "https":
        connection = exit.posing_as(origin.name).wrap_socket(connection, server_side=True)
    with connection:
        _serve(Peer(connection, h11.SERVER), exit, origin)


def _serve(client: Peer, exit: Exit, only: Origin | None) -> None:
    with ExitStack() as stack:
        try:
            current = None
            while isinstance(request := client.receive(), h11.Request):
                if request.method == b"CONNECT" and not only:
                    return _tunnel(client, exit, request.target.decode())
                origin, path = (only, request.target.decode()) if only else _whole_url(request.target.decode())
                if origin != current:
                    stack.close()
                    secure = origin.scheme == "https"
                    connection, route = exit.open(origin, tunnel=secure, secure=secure)
                    current, server = origin, Peer(stack.enter_context(connection), h11.CLIENT)
                if not _exchange(client, server, _passed_on(request, origin, path, route, exit.logins(origin))):
                    return
        except Refused as refusal:
            _fail(client, 403, str(refusal))
        except (ValueError, h11.ProtocolError) as error:
            if client.http.their_state is not h11.DONE or not current:  # or the server hung up, as an idle one may
                _fail(client, 400, f"vamp's proxy cannot read the request: {error}")
        except OSError as error:
            _fail(client, 502, f"vamp's proxy could not connect: {error}")


def _tunnel(client: Peer, exit: Exit, target: str) -> None:
    name, port = split_host(target)
    origin = Origin("https", name, port or 443)
    client.receive()
    with exit.open(origin)[0] as server:
        client.send(h11.Response(status_code=200, headers=[], reason="Connection established"))
        if not (logins := exit.logins(origin) or exit.logins(origin._replace(scheme="http"))):
            server.sendall(client.http.trailing_data[0])
            return relay(client.connection, server)
    _serve_registry(client.connection, exit, origin._replace(scheme=logins[0].scheme))


def _whole_url(target: str) -> tuple[Origin, str]:
    url = urlsplit(target)
    if url.scheme not in ("http", "https"):
        raise ValueError("it names no http or https URL")
    origin = Origin(url.scheme, split_host(url.hostname or "")[0], url.port or (80 if url.scheme == "http" else 443))
    return origin, (url.path or "/") + (f"?{url.query}" if url.query else "")


def _passed_on(request: h11.Request, origin: Origin, path: str, route: Route, logins: list[Registry]) -> h11.Request:
    host = join_host(origin.name, origin.port).removesuffix(":80" if origin.scheme == "http" else ":443")
    added, claimed = {"Host": host}, dict(request.headers).get(b"host", b"").decode()
    with suppress(ValueError):
        if split_host(claimed) == (origin.name, origin.port):  # as the command spelled it
            added["Host"] = claimed
    # The password is for downloads: with it a command could publish, or leave the registry's folder.
    if request.method in (b"GET", b"HEAD") and ".." not in unquote(unquote(path.partition("?")[0])):
        for login in sorted(logins, key=lambda each: len(each.folder)):
            added |= {"Authorization": login.authorization} if path.startswith(login.folder) else {}
    if route.proxy and route.proxy.scheme.startswith("http") and origin.scheme == "http":
        path = f"http://{host}{path}"
        added |= {"Proxy-Authorization": login_in(route.proxy)} if route.proxy.username else {}
    dropped = (*_NOT_PASSED_ON, *(name.lower().encode() for name in added))
    kept = [(name, value) for name, value in request.headers.raw_items() if name.lower() not in dropped]
    headers = [*((name.encode(), value.encode()) for name, value in added.items()), *kept]
    return h11.Request(method=request.method, target=path, headers=headers)


def _exchange(client: Peer, server: Peer, request: h11.Request) -> bool:
    """Whether both connections can take another request."""
    server.send(request)
    if client.http.they_are_waiting_for_100_continue:
        client.send(h11.InformationalResponse(status_code=100, headers=[]))
    client.pass_body(server)
    while isinstance(response := server.receive(), h11.InformationalResponse):
        if response.status_code == 101:
            raise OSError("a WebSocket needs a CONNECT request")
    if not isinstance(response, h11.Response):
        return False
    headers, named = response.headers.raw_items(), dict(response.headers)
    plain = not any(isinstance(each.connection, ssl.SSLSocket) for each in (client, server))
    length = 0 if b"transfer-encoding" in named else int(named.get(b"content-length", 0))
    bulk = plain and length > PIECE and request.method == b"GET" and response.status_code in (200, 206)
    headers += [(b"Connection", b"close")] if bulk else []
    client.send(h11.Response(status_code=response.status_code, headers=headers, reason=response.reason))
    if bulk:
        client.connection.sendall(start := server.http.trailing_data[0])
        copy(server.connection, client.connection, length - len(start))
        return False
    server.pass_body(client)
    if any(state is not h11.DONE for each in (client, server) for state in each.http.states.values()):
        return False
    client.http.start_next_cycle()
    server.http.start_next_cycle()
    return True


def _fail(client: Peer, status: int, text: str) -> None:
    body = f"{text}\n".encode()
    headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body))), ("Connection", "close")]
    with suppress(OSError, h11.ProtocolError):  # the answer has begun
        client.send(h11.Response(status_code=status, headers=headers))
        client.send(h11.Data(body))
