"""The reasons to ask about a call, each with the allow rules that would settle it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from vamp.activities.base.hosts import any_allows
from vamp.activities.base.intent import READING, WRITING, Intent
from vamp.activities.gate.commands import Command, Risk, classify
from vamp.activities.gate.confinement import Confinement
from vamp.activities.gate.permissions import HOST, Rule
from vamp.activities.gate.scratch import are_scratch
from vamp.protocol.hosts import split_host
from vamp.settings.secrets.names import is_credential_file
from vamp.settings.trust import FOLDER, PROSE

# A change here could drop a deny rule, or end the trust that a guarding hook needs.
SETTINGS = re.compile(rf"(?i)(^|/){re.escape(FOLDER)}(/(?!({'|'.join(PROSE)})(/|$))|$)")
SHOWN = 60  # characters of a command in a reason

# What asks under --ask; by default too; with a default of allow too; under --yes too.
Level = Literal["routine", "risk", "rule", "boundary"]


@dataclass(frozen=True)
class Concern:
    why: str
    tools: tuple[str, ...] = ()  # the names of the rules that can settle it. "Always" saves the first
    subject: str | None = None
    level: Level = "risk"
    names: str | None = None  # a rule with a wildcard must also name this credential file
    exact: bool = False  # no rule with a wildcard will do
    lasting: bool = True  # the same text will mean the same next time, so "always" can save it
    learns: bool = False  # "always" saves the hosts that the command reaches, in place of the command

    def settled_by(self, rule: Rule) -> bool:
        if not any(map(rule.names, self.tools)):
            return False
        if rule.tool == HOST:
            return any_allows([rule.pattern or "*"], *split_host(self.subject or ""))
        if rule.is_exactly(self.subject):
            return True
        if self.exact or (self.names and not _names_credentials(rule.pattern or "", self.names)):
            return False
        return rule.matches(self.subject)

    @property
    def rule(self) -> Rule | None:
        return Rule.allowing(self.tools[0], self.subject) if self.tools and self.lasting else None


def concerns(intent: Intent, confinement: Confinement) -> Iterator[Concern]:
    tool = intent.tool
    if intent.risk and intent.insists:
        yield Concern(intent.risk, level="boundary")
    elif intent.risk:
        paths = [confinement.subject_of(path) for path in intent.writes]
        for subject in paths if paths and not intent.subject else [intent.subject]:
            yield Concern(intent.risk, (tool,), subject)
    for path in intent.reads:
        if is_credential_file(path):
            name = confinement.subject_of(path)
            yield Concern(f"{name} may hold credentials", (READING, tool), name, names=name)
    for path in intent.writes:
        name = confinement.subject_of(path)
        if SETTINGS.search(name):
            yield Concern(f"{name} holds vamp's own settings", (WRITING, tool), name, exact=True)
        elif is_credential_file(path) and path.exists():
            yield Concern(f"{name} may hold credentials", (WRITING, tool), name, names=name)
        elif not intent.risk:
            yield Concern(f"it changes {name}", (WRITING, tool), name, "routine")
    if intent.command is not None:
        yield from _of_line(intent, intent.command, confinement)


def _of_line(intent: Intent, line: str, confinement: Confinement) -> Iterator[Concern]:
    tool, reading = intent.tool, classify(line)
    if intent.unsandboxed and confinement.sandboxed:
        whole = Concern("it runs outside the sandbox", ("unsandboxed",), line, "boundary")
    else:
        whole = Concern("it runs a command", (tool, "network", "unsandboxed"), line, "routine")
    yield from for_each_part(whole)
    if reading.unclear:
        yield Concern(f"the command {reading.unclear}", (tool,), line, exact=True, lasting=False)
    confined = confinement.sandboxed and not intent.unsandboxed
    keeps_temp = not re.search(r"(?<![${])\bTMPDIR", line)  # it does not set the variable
    for command in reading.commands:
        scratch = confined and keeps_temp and are_scratch(command.targets, (confinement.workspace, *confinement.shared))
        # reach.py judges the network.
        risks = [risk for risk in command.risks if risk.kind != "network" and not (confined and risk.confined)]
        yield from _of_command(command, [] if scratch else risks, (tool, "network", "unsandboxed"), confinement)


def for_each_part(whole: Concern) -> Iterator[Concern]:
    """A rule for one part of a line grants nothing to the others."""
    reading = classify(whole.subject or "")
    if reading.unclear or not reading.commands:
        yield replace(whole, exact=bool(reading.unclear), lasting=False)
        return
    yield from (replace(whole, subject=command.text) for command in reading.commands if not command.nested)


def shown(command: Command) -> str:
    return command.text if len(command.text) <= SHOWN else f"{command.text[:SHOWN]}…"


def _of_command(
    command: Command, risks: list[Risk], tools: tuple[str, ...], confinement: Confinement
) -> Iterator[Concern]:
    for risk in risks:
        yield Concern(f"`{shown(command)}` {risk.why}", tools, command.text, lasting=command.known)
    for name in command.credentials:
        yield Concern(f"{name} may hold credentials", tools, command.text, names=name)
    for name in command.files:
        if not command.only_reads and SETTINGS.search(confinement.subject_of(name)):
            yield Concern(f"{name} holds vamp's own settings", tools, command.text, exact=True)


def _names_credentials(pattern: str, file: str) -> bool:
    return file in pattern or any(is_credential_file(word.strip("*")) for word in pattern.split())
