"""The one function that every tool call passes. It is pure: it reads no file, and names no tool."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from vamp.activities.base.hosts import Grant, any_covers
from vamp.activities.base.intent import COMMITTING, READING, WRITING, Intent
from vamp.activities.gate.commands import classify
from vamp.activities.gate.concerns import Concern, concerns
from vamp.activities.gate.confinement import Confinement
from vamp.activities.gate.permissions import HOST, REACHED, Decision, Permissions, Rule
from vamp.activities.gate.reach import Reach, grants_public, reach_of
from vamp.protocol.flags import Policy
from vamp.protocol.hosts import split_host

MOST_REASONS = 3


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    why: str = ""
    rules: list[str] = field(default_factory=list)  # what "always" would save
    grant: Grant = field(default_factory=Grant)  # what the command has of the network, if it runs


def judge(permissions: Permissions, intent: Intent, confinement: Confinement) -> Verdict:
    reach = reach_of(intent, confinement, permissions.hosts(confinement.hosts).allow)
    intent = replace(intent, network=intent.network or bool(intent.hosts) or reach.for_public is not None)
    if rule := _first_match(permissions.of("deny"), intent, confinement):
        return Verdict("deny", f"the rule `{rule.text}` in permissions.json denies it")
    if confinement.planning and (intent.changes or intent.writes or intent.unsandboxed):
        return Verdict("deny", "plan mode changes nothing: submit a plan first")

    found = [*_all_concerns(permissions, intent, confinement), *reach.concerns]
    allowed = permissions.of("allow")
    levels = _levels_that_ask(confinement.policy, permissions)
    found = [concern for concern in found if concern.level in levels or permissions.default == "deny"]
    unsettled = [concern for concern in found if not any(map(concern.settled_by, allowed))]
    if permissions.default == "deny" and intent.question == "tool_approval":
        named = _first_match([*allowed, *permissions.of("ask")], intent, confinement)
        if not named or (named.decision == "allow" and any(each.level == "routine" for each in unsettled)):
            return Verdict("deny", "no rule in permissions.json allows it, and the default there is deny")

    asking = [concern for concern in unsettled if concern.level in levels]
    ungranted = [each for each in reach.for_public or () if not any(grants_public(rule, each) for rule in allowed)]
    if not asking:
        return Verdict("allow", grant=_grant(reach, public=not ungranted or "risk" not in levels))
    asking += ungranted  # a yes gives it the network, so the question says so
    reasons = [each.why for each in asking if each.level != "routine"] or [each.why for each in asking]
    vital = {each.why for each in asking if each.tools[:1] == (HOST,) or each in ungranted}  # what a yes would open
    why = "; ".join(each for at, each in enumerate(dict.fromkeys(reasons)) if at < MOST_REASONS or each in vital)
    if confinement.policy == "unattended":
        return Verdict("deny", f"it needs approval ({why}), and this session is unattended")
    return Verdict("ask", why, _rules_to_save(asking), _grant(reach, public=True))


def is_withheld(permissions: Permissions, path: Path, workspace: Path) -> bool:
    """Whether a deny or ask rule covers reading this file, so that a search should leave it out."""
    rules = [rule for rule in permissions.rules if rule.decision != "allow" and rule.pattern]
    return bool(_first_match(rules, Intent(READING, reads=[path]), Confinement(workspace)))


def _grant(reach: Reach, *, public: bool) -> Grant:
    return Grant("public" if public and reach.for_public is not None else "named", reach.hosts)


def _levels_that_ask(policy: Policy, permissions: Permissions) -> tuple[str, ...]:
    if policy == "yes" or (permissions.default == "allow" and policy != "ask"):
        return ("boundary",) if policy == "yes" else ("boundary", "rule")
    if policy == "ask" or permissions.default == "ask":
        return ("boundary", "rule", "risk", "routine")
    return ("boundary", "rule", "risk")


def _all_concerns(permissions: Permissions, intent: Intent, confinement: Confinement) -> list[Concern]:
    found = []
    if intent.command is not None:
        if confinement.fault is not None:
            found.append(Concern(f"it would run with no sandbox: {confinement.fault}", level="boundary"))
        elif confinement.planning and not confinement.sandboxed:
            found.append(Concern("no sandbox keeps it from changing files in plan mode", level="boundary"))
        guarded = any(rule.names(intent.tool) for rule in permissions.of("deny"))
        if guarded and classify(intent.command).unclear:
            found.append(Concern("the deny rules cannot be checked against it", level="boundary"))
    if rule := _first_match(permissions.of("ask"), intent, confinement):
        found.append(Concern(f"the rule `{rule.text}` in permissions.json asks", level="rule"))
    return [*found, *concerns(intent, confinement)]


def _rules_to_save(asking: list[Concern]) -> list[str]:
    """The fewest that settle all of it; none if some of it would ask again anyway."""
    saved: list[Rule] = []
    for concern in asking:
        if not concern.learns and not any(map(concern.settled_by, saved)):
            if not (rule := concern.rule):
                return []
            saved.append(rule)
    return [rule.text for rule in saved] + [REACHED] * any(concern.learns for concern in asking)


def _first_match(rules: list[Rule], intent: Intent, confinement: Confinement) -> Rule | None:
    """The first rule that matches any part of the call, however it is spelled."""
    return next((rule for rule in rules if any(_matches(rule, intent, confinement))), None)


def _matches(rule: Rule, intent: Intent, confinement: Confinement) -> Iterator[bool]:
    own = rule.names(intent.tool)
    commands = classify(intent.command).commands if intent.command else []
    if own or (rule.tool == "network" and intent.network) or (rule.tool == "unsandboxed" and intent.unsandboxed):
        texts = (intent.subject, intent.command, *(each for command in commands for each in command.spellings))
        yield from map(rule.matches, texts)
        # A guard whose pattern has nothing to be matched against holds for the whole tool.
        yield rule.decision != "allow" and not (any(texts) or intent.reads or intent.writes)
    if rule.tool == HOST and rule.decision != "allow":
        for host in (*intent.hosts, *(host for command in commands for host in command.hosts), intent.subject or ""):
            with suppress(ValueError):
                yield any_covers([rule.pattern or "*"], *split_host(host))
    if rule.tool == COMMITTING and any(risk.kind == "commit" for command in commands for risk in command.risks):
        yield rule.matches(None)
    # A rule about a path holds whichever tool reaches for it.
    paths: list[Path | str] = [path for tool, path in intent.stands_for if rule.names(tool)]
    for act, own_paths, of_command in (
        (READING, intent.reads, intent.mentions),
        (WRITING, intent.writes, intent.redirects),
    ):
        if rule.pattern and rule.tool == act:
            paths += [*own_paths, *of_command]
        elif own:
            paths += own_paths
    for path in paths:
        yield from map(rule.covers, (confinement.subject_of(path), str(path)))
