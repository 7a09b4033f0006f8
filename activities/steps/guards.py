"""A command can change .vamp/, so vamp keeps its own list of a project's guards, and stops if one goes missing."""

import os
from collections.abc import Callable, Iterator

from vamp.activities.base.site import Site
from vamp.activities.gate.permissions import load_permissions, project_permissions
from vamp.activities.steps.hooks import load_hooks, read_hooks
from vamp.activities.tools import builtin
from vamp.protocol.base import Model
from vamp.protocol.config import Config
from vamp.protocol.errors import UsageError
from vamp.settings.home import write_private
from vamp.settings.mistakes import printable
from vamp.settings.trust import FOLDER, contents, guards_record, is_trusted, project_file, trust_notices
from vamp.settings.userfiles import read_json, read_yaml

MOST_NAMED = 3


class Guards(Model):
    guards: list[str] = []


def check_settings(site: Site, notice: Callable[[str], None]) -> None:
    """Says what is ignored for want of trust, and raises `UsageError` for a guard that is broken or gone."""
    for each in trust_notices(site.home, site.project):
        notice(each)
    load_permissions(site.home, site.project, builtin.NAMES)
    load_hooks(site)
    check_guards(site)


def check_guards(site: Site) -> None:
    """Raises `UsageError` until what is missing comes back, or `vamp trust` clears the list."""
    home, project = site.home, site.project
    record, trusted = guards_record(home, project), is_trusted(home, project)
    before, now = read_json(record, Guards).guards if os.access(record, os.F_OK) else [], {*_in_force(site, trusted)}
    if lost := [guard for guard in before if guard not in now]:
        names = ", ".join(lost[:MOST_NAMED]) + f" and {len(lost) - MOST_NAMED} more" * (len(lost) > MOST_NAMED)
        accept = "`vamp trust --revoke`"
        if not trusted and contents(home, project):
            accept = f"`vamp trust` or {accept}"
        raise UsageError(
            printable(
                f"{project / FOLDER} has changed, and would no longer enforce {names}. No tool runs until you undo "
                f"the change, or accept it with {accept}."
            )
        )
    if len(now) > len(before):
        write_private(record, Guards(guards=sorted(now)).model_dump_json(indent=2).encode(), sync=True)


def _in_force(site: Site, trusted: bool) -> Iterator[str]:
    home, project = site.home, site.project
    if permissions := project_permissions(home, project, builtin.NAMES):
        yield from (f"the {rule.decision} rule `{rule.text}`" for rule in permissions.rules if rule.decision != "allow")
        if permissions.default in ("ask", "deny"):
            yield f"the default of {permissions.default}"
    if trusted and (file := project_file(home, project, "hooks.json")):
        yield from (f"the hook `{hook.command}`" for hook in read_hooks(file) if hook.event == "before_tool")
    if trusted and "Dockerfile" in contents(home, project):
        yield "its Dockerfile"
    if file := project_file(home, project, "config.yaml"):
        yield from (f"`{setting}`" for setting in _limits(read_yaml(file, Config), trusted))


def _limits(config: Config, trusted: bool) -> Iterator[str]:
    limits, sandbox = config.limits, config.sandbox
    yield from (f"limits.{key}: {getattr(limits, key)}" for key in limits.model_fields_set)
    yield from (
        f"profiles.{name}.tools: {each.tools}" for name, each in config.profiles.items() if each.tools is not None
    )
    if "network_enabled" in sandbox.model_fields_set and not sandbox.network_enabled:
        yield "sandbox.network_enabled: false"
    if trusted and sandbox.backend not in ("auto", "none"):
        yield f"sandbox.backend: {sandbox.backend}"
    if trusted and "image" in sandbox.model_fields_set:
        yield f"sandbox.image: {sandbox.image}"
