"""What a command wants of the network, and the reasons to ask about that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from vamp.activities.base.hosts import any_allows, is_internal
from vamp.activities.base.intent import Intent
from vamp.activities.gate.commands import Command, classify
from vamp.activities.gate.concerns import Concern, for_each_part, shown
from vamp.activities.gate.confinement import Confinement
from vamp.activities.gate.permissions import HOST, Rule
from vamp.protocol.hosts import LOOPBACK, split_host

NEEDS_NETWORK = ("network", "install", "remote")


@dataclass(frozen=True)
class Reach:
    hosts: tuple[str, ...] = ()  # that it names, and that a yes opens to it
    concerns: tuple[Concern, ...] = ()
    # If these are all settled, it may reach any public host. None: it has no use for that.
    for_public: tuple[Concern, ...] | None = None


def reach_of(intent: Intent, confinement: Confinement, allowed: tuple[str, ...]) -> Reach:
    """`allowed` are the hosts that every command may reach."""
    if intent.command is None or confinement.online:
        return Reach()
    commands = classify(intent.command).commands
    if intent.unsandboxed or not confinement.proxied:  # it is all of the network, or none
        asked = (intent.network or bool(intent.hosts)) and not (intent.unsandboxed and confinement.sandboxed)
        whole = tuple(_for_public(intent))
        fetching = [each for command in commands for each in _fetching(intent, command)]
        wants = asked or (confinement.sandboxed and not intent.unsandboxed and any(map(_needs_network, commands)))
        return Reach((), (*(whole if asked else ()), *fetching), whole if wants else None)

    def is_open(host: str) -> bool:
        name, port = split_host(host)
        return name in (LOOPBACK, "0.0.0.0") or any_allows(allowed, name, port)  # the loopback is the session's own

    closed = [host for command in commands if _needs_network(command) for host in command.hosts if not is_open(host)]
    hosts = tuple(dict.fromkeys((*intent.hosts, *(host for host in closed if not _is_public(host)))))
    concerns = [_about(host) for host in hosts if not any_allows(allowed, *split_host(host))]
    # Once public hosts are allowed, a command first tries with those alone: that is what "always" is for.
    has_some, wants = any(map(_is_public, allowed)), intent.network
    for command in filter(_needs_network, commands):
        anywhere = not command.hosts or any(risk.kind != "network" for risk in command.risks)
        anywhere = anywhere and not any(map(_is_public, intent.hosts))
        elsewhere = any(host in closed and not any_allows(hosts, *split_host(host)) for host in command.hosts)
        if elsewhere or (anywhere and not has_some):
            concerns += [replace(each, learns=True) for each in _fetching(intent, command)]
        wants = wants or anywhere or elsewhere
    whole = tuple(replace(each, learns=True) for each in _for_public(intent))
    return Reach(hosts, (*(whole if intent.network and not has_some else ()), *concerns), whole if wants else None)


def grants_public(rule: Rule, concern: Concern) -> bool:
    """What "always" saved for one install lets it run, with the hosts that were saved beside it."""
    narrow = rule.saved and rule.is_exactly(concern.subject) and rule.tool not in ("network", "unsandboxed")
    return concern.settled_by(rule) and not narrow


def _needs_network(command: Command) -> bool:
    return any(risk.kind in NEEDS_NETWORK for risk in command.risks)


def _is_public(host: str) -> bool:
    return not is_internal(split_host(host)[0])


def _about(host: str) -> Concern:
    if not _is_public(host):
        return Concern(f"it connects to {host}, on your own machine or network", (HOST,), host, "boundary")
    return Concern(f"it connects to {host}", (HOST,), host)


def _fetching(intent: Intent, command: Command) -> Iterator[Concern]:
    for risk in command.risks:
        if risk.kind == "network":
            tools = (intent.tool, "network", "unsandboxed")
            yield Concern(f"`{shown(command)}` {risk.why}", tools, command.text, lasting=command.known)


def _for_public(intent: Intent) -> Iterator[Concern]:
    whole = Concern("it asks for the network", ("network", "unsandboxed"), intent.command)
    needing = {each.text for each in classify(intent.command).commands if _needs_network(each)}
    for part in for_each_part(whole):
        # Allowing `npm install` would be of no use if it were then refused the network.
        yield replace(part, tools=(*part.tools, intent.tool)) if part.subject in needing else part
