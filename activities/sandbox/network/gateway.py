"""The process between a session's network and the user's. Like a runner, it outlives the worker.

    python -m vamp.activities.sandbox.network.gateway HOME FOLDER CONTROL [DOOR]

CONTROL is a listening socket, on which each connection brings one line of JSON and gets one. Without a DOOR, as on
macOS, commands are on the machine's own loopback. It leaves when it has had nothing to do for a while, or with
the last of its sandboxes. The next command starts another.
"""

import json
import os
import resource
import selectors
import socket
import stat
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vamp.activities.base.hosts import Grant, HostRules, pattern_for
from vamp.activities.sandbox.network.loopback import Loopback, Serve, Servers, port_of
from vamp.activities.sandbox.network.policy import Policy, Refused
from vamp.activities.sandbox.network.sides import LOOPBACKS, Inside, Side
from vamp.activities.sandbox.network.surroundings import Registry, Surroundings
from vamp.activities.sandbox.network.visits import Visit
from vamp.protocol.hosts import LOOPBACK, join_host
from vamp.settings.home import Home

if TYPE_CHECKING:  # most gateways never carry a connection, so they start without these
    import ssl

    from vamp.activities.sandbox.network.authority import Authority
    from vamp.activities.sandbox.network.direct import Direct
    from vamp.activities.sandbox.network.proxy import Exit

SOONEST_LOOK, LATEST_LOOK = 0.2, 3  # seconds between looks at the ports, which no event announces
IDLE_SECONDS = 10
MOST_CONNECTIONS = 1000
MOST_ENDED = 32  # commands whose leftovers, such as a build's daemon, still have the proxy


class Gateway:
    def __init__(self, home: Home, folder: Path, inside: Inside | None) -> None:
        self.home, self.folder, self.servers = home, folder, Servers()
        self.loopback = inside and Loopback(inside, self.servers, home, partial(self._serve_port, LOOPBACK))
        self.rules, self.everything, self.around = HostRules(), False, Surroundings({}, [], [])
        self.visits: dict[str, Visit] = {}
        self.sandboxes: set[str] = set()
        self._told: set[tuple[int, int]] = set()
        self._connections: set[socket.socket] = set()
        self._authority: Authority | None = None
        self._direct: Direct | None = None
        self._settled = False  # no port of the user's is open, or could be

    def run(self, control: socket.socket) -> None:
        self.servers.selector.register(control, selectors.EVENT_READ)
        asked = busy = time.monotonic()
        due = asked + IDLE_SECONDS
        while True:
            for key, _ in self.servers.selector.select(max(due - time.monotonic(), 0)):
                if key.fileobj is control:
                    self._answer(control.accept()[0])
                    asked = busy = time.monotonic()
                    due = asked + SOONEST_LOOK
                elif isinstance(key.fileobj, socket.socket):
                    with suppress(OSError):  # the client has left, or the port has just been closed
                        self._attend(key.data, key.fileobj.accept()[0])
            if (now := time.monotonic()) >= due:
                self.sandboxes = set(filter(_is_held, self.sandboxes))
                if not self.sandboxes:
                    return
                self._update()
                if self._running() or self._connections or (self.loopback and self.loopback.shown):
                    busy = now
                elif now - busy >= IDLE_SECONDS:
                    return
                # A server opens its port soon after it starts. With nothing running, only a leftover could.
                due = now + min(max((now - asked) / (10 if busy == now else 1), SOONEST_LOOK), LATEST_LOOK)

    def _answer(self, connection: socket.socket) -> None:
        with connection, suppress(ConnectionError, json.JSONDecodeError), connection.makefile("rb") as lines:
            request = json.loads(lines.readline())
            answer = self._admit(**request["admit"]) if "admit" in request else self._ports(request.get("ended"))
            connection.sendall(json.dumps(answer).encode() + b"\n")

    def _admit(
        self, id: str, end: str, alive: str, grant: list[Any], rules: list[Any], everything: bool, around: list[Any]
    ) -> dict[str, Any]:
        """Gives a command its own port of the proxy. The newest command's rules hold for all."""
        self.sandboxes.add(alive)
        self.rules, self.everything = HostRules(*map(tuple, rules)), everything
        self.around = Surroundings(around[0], [Registry(*each) for each in around[1]], around[2])
        if id not in self.visits:
            visit = Visit(Grant(grant[0], tuple(grant[1])), end, str(self.folder / id))
            side = self.loopback.inside if self.loopback else Side()
            visit.entrance = self.servers.open(side, 0, partial(self._serve_proxy, visit), LOOPBACKS[:1])
            if not (self._settled and self._policy(visit.grant).is_closed):
                self._update(visit)
                self._open_direct(self._policy(visit.grant))
            self.visits[id] = visit
        signs = any(each.authorization and each.scheme == "https" for each in self.around.registries)
        certificate = self._signer().certificate.decode() if signs else None
        return {"port": port_of(self.visits[id].entrance), "certificate": certificate}

    def _open_direct(self, policy: Policy) -> None:
        def serve(name: str, port: int, connection: socket.socket) -> None:
            self._attend(partial(self._serve_port, name, port), connection)

        if self.loopback and policy.wants_direct:
            from vamp.activities.sandbox.network.direct import Direct

            with suppress(OSError):  # a command that misses it is told to use the proxy
                self._direct = self._direct or Direct(self.loopback.inside, self._exists, serve)
                for name, _ in policy.places:
                    self._direct.take(name)

    def _ports(self, ended: str | None) -> dict[str, Any]:
        self._update()
        if ended in self.visits:  # whatever has become of its file, which commands can remove
            self.visits[ended].running = False
        shown = set(self.loopback.shown.items() if self.loopback else ())
        new, self._told = shown - self._told, shown
        return {"open": sorted(shown), "new": sorted(new)}

    def _update(self, *coming: Visit) -> None:
        running = self._running()
        ended = [visit for visit in running if os.path.lexists(visit.end)]  # first, so that no refusal comes later
        if self.loopback:
            grants = {Grant(), *(visit.granted() for visit in (*running, *coming))}
            policies = [policy for grant in grants if not (policy := self._policy(grant)).is_closed]
            self._settled = not policies
            allowed = (lambda port: any(each.allows(LOOPBACK, port) for each in policies)) if policies else None
            for port in self.loopback.update(allowed):
                for visit in running:
                    self._note_refusal(visit, port, own=self.loopback.is_own(port))
        for visit in ended:
            visit.running = False
        for id in [id for id, visit in self.visits.items() if not visit.running][:-MOST_ENDED]:
            self.servers.close(self.visits.pop(id).entrance)

    def _note_refusal(self, visit: Visit, port: int, *, own: bool) -> None:
        try:
            if own:
                raise Refused("own", join_host(LOOPBACK, port))
            self._policy(visit.grant).check_name(LOOPBACK, port)
        except Refused as refusal:
            visit.note(refusal.why, *refusal.hosts)

    def _policy(self, grant: Grant) -> Policy:
        registries = frozenset((each.name, each.port) for each in self.around.registries)
        return Policy(self.rules, Grant("all", grant.hosts) if self.everything else grant, registries)

    def _attend(self, serve: Serve, connection: socket.socket) -> None:
        def attend() -> None:
            try:
                with connection, suppress(OSError, Refused):
                    connection.setblocking(True)
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    serve(connection)
            finally:
                self._connections.discard(connection)

        if len(self._connections) < MOST_CONNECTIONS:
            self._connections.add(connection)
            return threading.Thread(target=attend, daemon=True).start()
        connection.close()
        for visit in self._running():
            visit.note("failed", "a host", f"a session may have {MOST_CONNECTIONS} connections at once")

    def _running(self) -> list[Visit]:
        return [visit for visit in list(self.visits.values()) if visit.running]

    def _serve_proxy(self, visit: Visit, connection: socket.socket) -> None:
        from vamp.activities.sandbox.network.proxy import serve_proxy

        serve_proxy(connection, self._exit([visit], visit.granted))

    def _serve_port(self, name: str, port: int, connection: socket.socket) -> None:
        """Nothing tells which command has connected, so it counts for each that may, or else for all."""
        from vamp.activities.sandbox.network.proxy import serve_port

        grants = [(visit, _unproxied(visit, name)) for visit in self._running()]
        able = [(visit, grant) for visit, grant in grants if self._policy(grant).allows(name, port)]
        exit = self._exit([visit for visit, _ in able or grants], lambda: able[0][1] if able else Grant())
        serve_port(connection, exit, name, port)

    def _exists(self, name: str) -> bool:
        """A name that no command may reach is not looked up."""
        from vamp.activities.sandbox.network.dialing import exists

        for grant in (Grant(), *(_unproxied(visit, name) for visit in self._running())):
            policy = self._policy(grant)
            if any(policy.allows(name, port or 443) for _, port in (*policy.places, (name, None))):
                return exists(name, self.around)
        return False

    def _exit(self, visits: list[Visit], granted: Callable[[], Grant]) -> Exit:
        from vamp.activities.sandbox.network.dialing import Route, route_to
        from vamp.activities.sandbox.network.proxy import Exit, Origin

        def route(origin: Origin) -> Route:
            if origin.name == LOOPBACK and self.loopback and (shown := self.loopback.shown.get(origin.port)):
                return Route(LOOPBACK, shown, [*LOOPBACKS])  # the session's own server
            return route_to(*origin, self._policy(granted()), self.around, self.home)

        def tell(origin: Origin, error: Exception | None) -> None:
            host = pattern_for(origin.name, origin.port)
            for visit in visits:
                if isinstance(error, Refused):
                    visit.note(error.why, *error.hosts)
                elif error:
                    visit.note("failed", host, str(error))
                elif not (origin.name == LOOPBACK and self.loopback and origin.port in self.loopback.sessions):
                    visit.note("reached", host)

        trust = partial(_trust, tuple(self.around.trusted))
        return Exit(route, tell, self.around.registries, trust, lambda name: self._signer().posing_as(name))

    def _signer(self) -> Authority:
        from vamp.activities.sandbox.network.authority import Authority

        self._authority = self._authority or Authority(self.folder)
        return self._authority


def _unproxied(visit: Visit, name: str) -> Grant:
    """Public hosts are for one command, and only the proxy can tell commands apart."""
    grant = visit.granted()
    return Grant(hosts=grant.hosts) if grant.scope == "public" and name != LOOPBACK else grant


@cache
def _trust(files: tuple[str, ...]) -> ssl.SSLContext:
    import ssl

    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as curl and npm: many firms' own certificates would fail it
    for file in files:
        with suppress(OSError):
            context.load_verify_locations(file)
    return context


def _is_held(pipe: str) -> bool:
    """Whether a runner has this named pipe open. Commands can replace it, with anything."""
    with suppress(OSError):
        if stat.S_ISFIFO(os.lstat(pipe).st_mode):
            os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW))
            return True
    return False


def main(home: str, folder: str, control: str, door: str | None = None) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (10_000 if most < 0 else min(most, 10_000), most))
    inside = Inside(socket.socket(fileno=int(door))) if door else None
    Gateway(Home(Path(home)), Path(folder), inside).run(socket.socket(fileno=int(control)))


if __name__ == "__main__":
    main(*sys.argv[1:])
