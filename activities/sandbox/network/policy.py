"""Whether a command may connect somewhere. Pure: it looks nothing up and connects to nothing."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Literal

from vamp.activities.base.hosts import WEB_PORTS, Grant, HostRules, any_allows, any_covers, is_internal, pattern_for
from vamp.protocol.hosts import LOOPBACK, split_host

Why = Literal["unapproved", "internal", "denied", "own"]


class Refused(Exception):
    def __init__(self, why: Why, *hosts: str) -> None:
        """`hosts` are what the command would have to ask for."""
        super().__init__(f"vamp's sandbox refused the connection to {' at '.join(hosts)}.")
        self.why, self.hosts = why, hosts


@dataclass(frozen=True)
class Policy:
    rules: HostRules
    grant: Grant
    registries: frozenset[tuple[str, int]] = frozenset()  # the user's own, which may be on any network

    def check_name(self, name: str, port: int) -> None:
        """Comes before the lookup, which could itself carry data out."""
        self._check_guards(name, port)
        if self.grant.scope == "all" or any_allows(self._allowed, name, port):
            return
        if is_internal(name) and (name, port) not in self.registries:
            raise Refused("internal", pattern_for(name, port))
        if self.grant.scope != "public":
            raise Refused("unapproved", pattern_for(name, port))

    def check_address(self, name: str, port: int, address: str, *, local: bool = False) -> None:
        """For a name that has passed, and the address that it led to. A `local` one is this machine's."""
        spelled = split_host(address)[0]
        self._check_guards(spelled, port)
        if self.grant.scope == "all" or not (local or is_internal(spelled)) or (name, port) in self.registries:
            return
        if any_covers([each for each in self._allowed if each[0] != "*"], spelled, port):
            return
        # Who approves db.internal expects a private address, but not this machine or a cloud's metadata service.
        if not is_internal(name) or local or ip_address(address).is_link_local:
            raise Refused("internal", *dict.fromkeys((pattern_for(name, port), pattern_for(spelled, port))))

    def allows(self, name: str, port: int) -> bool:
        try:
            self.check_name(name, port)
        except Refused:
            return False
        return True

    @property
    def is_closed(self) -> bool:
        return self.grant.scope == "named" and not self._allowed

    @property
    def places(self) -> list[tuple[str, int | None]]:
        return [*map(split_host, self._allowed)]

    @property
    def wants_direct(self) -> bool:
        """Whether it is meant for more than the web, and so for programs that may know no proxy."""
        beyond = (name != LOOPBACK and port not in (None, *WEB_PORTS) for name, port in self.places)
        return self.grant.scope == "all" or any(beyond)

    @property
    def _allowed(self) -> tuple[str, ...]:
        return *self.rules.allow, *self.grant.hosts

    def _check_guards(self, name: str, port: int) -> None:
        if any_covers(self.rules.deny, name, port):
            raise Refused("denied", pattern_for(name, port))
        if any_covers(self.rules.ask, name, port) and not any_covers(self._exact, name, port):
            raise Refused("internal" if is_internal(name) else "unapproved", pattern_for(name, port))

    @property
    def _exact(self) -> list[str]:
        return [each for each in self.grant.hosts if "*" not in each]
