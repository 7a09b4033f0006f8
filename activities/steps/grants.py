"""Carries the gate's decision about the network to a command, and what it reached back to the rules."""

from dataclasses import astuple, replace

from vamp.activities.base.hosts import Grant
from vamp.activities.base.journal import Operation
from vamp.activities.base.site import Site
from vamp.activities.gate.permissions import HOST, Rule, save_allowed
from vamp.activities.sandbox.network.remembering import hosts_to_remember


def note_grant(operation: Operation, grant: Grant, *, always: bool) -> None:
    """A retry does not pass the gate again."""
    if grant != Grant():
        operation.note("grant", astuple(replace(grant, remember=always)), sync=False)


def recall_grant(operation: Operation) -> Grant:
    scope, hosts, remember = operation.recall("grant") or astuple(Grant())
    return Grant(scope, tuple(hosts), remember)


def save_reached(site: Site) -> None:
    with hosts_to_remember(site) as hosts:
        if hosts:
            save_allowed(site.home, site.project, [Rule.allowing(HOST, host).text for host in hosts])
