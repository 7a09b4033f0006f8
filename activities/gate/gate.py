"""The one function that every tool call passes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vamp.activities.gate.commands import classify
from vamp.activities.gate.concerns import Concern, concerns, subject_of
from vamp.activities.gate.permissions import Decision, Permissions, Rule, load_permissions, save_allowed
from vamp.activities.sandbox.commands import sandbox_choice
from vamp.activities.steps.guards import check_guards
from vamp.activities.steps.hooks import load_hooks
from vamp.activities.steps.session import Session
from vamp.activities.tools.tool import Intent, Tool
from vamp.settings.trust import trust_notices

MOST_REASONS = 3


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    why: str = ""
    rules: list[str] = field(default_factory=list)  # what "always" would save


async def judge(session: Session, tool: Tool[Any], intent: Intent) -> Verdict:
    """Raises `UsageError` if a rules file has a mistake: it never means allow."""
    permissions = load_permissions(session.home, session.project)
    if rule := _first_match(permissions.of("deny"), session, tool.name, intent):
        return Verdict("deny", f"the rule `{rule.text}` in permissions.json denies it")
    if session.planning and (
        tool.effect == "write" or intent.writes or intent.unsandboxed or tool.name == "git_commit"
    ):
        return Verdict("deny", "plan mode changes nothing: submit a plan first")

    found = await _all_concerns(session, tool, intent, permissions)
    allowed = permissions.of("allow")
    levels = _levels_that_ask(session, permissions)
    found = [concern for concern in found if concern.level in levels or permissions.default == "deny"]
    unsettled = [concern for concern in found if not any(map(concern.settled_by, allowed))]
    if permissions.default == "deny" and tool.name != "submit_plan":
        named = _first_match([*allowed, *permissions.of("ask")], session, tool.name, intent)
        if not named or (named.decision == "allow" and any(each.level == "routine" for each in unsettled)):
            return Verdict("deny", "no rule in permissions.json allows it, and the default there is deny")

    asking = [concern for concern in unsettled if concern.level in levels]
    if not asking:
        return Verdict("allow")
    reasons = [each.why for each in asking if each.level != "routine"] or [each.why for each in asking]
    why = "; ".join(list(dict.fromkeys(reasons))[:MOST_REASONS])
    if session.options.policy == "unattended":
        return Verdict("deny", f"it needs approval ({why}), and this session is unattended")
    return Verdict("ask", why, _rules_to_save(asking))


def check_settings(session: Session) -> None:
    """Says what is ignored for want of trust, and raises `UsageError` for a guard that is broken or gone."""
    for notice in trust_notices(session.home, session.project):
        session.notice(notice)
    load_permissions(session.home, session.project)
    load_hooks(session)
    check_guards(session)


def save_rules(session: Session, rules: list[str]) -> None:
    """For this project, in VAMP_HOME. Saving a rule twice changes nothing."""
    save_allowed(session.home, session.project, rules)


def is_withheld(session: Session, path: Path) -> bool:
    """Whether a deny or ask rule covers reading this file, so that a search should leave it out."""
    permissions = load_permissions(session.home, session.project)
    rules = [rule for rule in permissions.rules if rule.decision != "allow" and rule.pattern]
    return bool(_first_match(rules, session, "read_file", Intent(reads=[path])))


def _levels_that_ask(session: Session, permissions: Permissions) -> tuple[str, ...]:
    policy = session.options.policy
    if policy == "yes" or (permissions.default == "allow" and policy != "ask"):
        return ("boundary",) if policy == "yes" else ("boundary", "rule")
    if policy == "ask" or permissions.default == "ask":
        return ("boundary", "rule", "risk", "routine")
    return ("boundary", "rule", "risk")


async def _all_concerns(session: Session, tool: Tool[Any], intent: Intent, permissions: Permissions) -> list[Concern]:
    found, sandboxed = [], True
    if intent.command is not None:
        choice = await sandbox_choice(session)
        sandboxed = choice.confined
        if not (sandboxed or choice.requested):
            found.append(Concern(f"it would run with no sandbox: {choice.why}", level="boundary"))
        elif session.planning and not sandboxed:
            found.append(Concern("no sandbox keeps it from changing files in plan mode", level="boundary"))
        guarded = any(rule.names(tool.name) for rule in permissions.of("deny"))
        if guarded and classify(intent.command).unclear:
            found.append(Concern("the deny rules cannot be checked against it", level="boundary"))
    if rule := _first_match(permissions.of("ask"), session, tool.name, intent):
        found.append(Concern(f"the rule `{rule.text}` in permissions.json asks", level="rule"))
    return [*found, *concerns(session, tool.name, intent, sandboxed=sandboxed)]


def _rules_to_save(asking: list[Concern]) -> list[str]:
    """The fewest that settle all of it; none if some of it would ask again anyway."""
    saved: list[Rule] = []
    for concern in asking:
        if not any(map(concern.settled_by, saved)):
            if not (rule := concern.rule):
                return []
            saved.append(rule)
    return [rule.text for rule in saved]


def _first_match(rules: list[Rule], session: Session, tool: str, intent: Intent) -> Rule | None:
    """The first rule that matches any part of the call, however it is spelled."""
    return next((rule for rule in rules if any(map(rule.matches, _subjects(rule, session, tool, intent)))), None)


def _subjects(rule: Rule, session: Session, tool: str, intent: Intent) -> Iterator[str | None]:
    own = rule.names(tool)
    commands = classify(intent.command).commands if intent.command else []
    if own or (rule.tool == "network" and intent.network) or (rule.tool == "unsandboxed" and intent.unsandboxed):
        yield from (intent.subject, intent.command)
        yield from (spelling for command in commands for spelling in command.spellings)
    if rule.tool == "git_commit" and any(risk.kind == "commit" for command in commands for risk in command.risks):
        yield None
    # A rule about a path holds whichever tool reaches for it.
    paths: list[Path | str] = []
    if own or (rule.pattern and rule.tool == "read_file"):
        paths += intent.reads
    if own or (rule.pattern and rule.tool == "write_file"):
        paths += intent.writes
    if rule.pattern and rule.tool in ("read_file", "write_file"):
        for command in commands:
            files = [os.path.realpath(session.workspace / os.path.expanduser(name)) for name in command.files]
            if rule.tool == "read_file":
                paths += filter(os.path.exists, files)
            elif command.spellings[1].startswith("> "):
                paths += files
    for path in paths:
        yield from (subject_of(session, path), str(path))
