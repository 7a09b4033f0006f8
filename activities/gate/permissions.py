"""permissions.json, and the rules that "always" saves."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from vamp.activities.base.hosts import HostRules
from vamp.activities.gate.spellings import fault_in, path_spellings, text_spellings
from vamp.protocol.config import Section
from vamp.protocol.hosts import split_host
from vamp.settings.home import Home, write_private
from vamp.settings.trust import is_trusted, project_file, project_records
from vamp.settings.userfiles import Stamp, mistake, read_json, stamp

NAME = "permissions.json"
STRICTEST_FIRST: tuple[Decision, ...] = ("deny", "ask", "allow")
HOST = "host"
REACHED = "host(each that it reaches)"  # stands in a question for the rules that are known only after the command
GRANTS = ("network", "unsandboxed", HOST)  # rule names for what a command may have, beside the tools' own
OTHER_AGENTS = {
    **dict.fromkeys(("bash", "shell", "run_shell_command"), "execute_command"),
    **dict.fromkeys(("read", "grep", "glob"), "read_file"),
    **dict.fromkeys(("edit", "write", "multiedit", "notebookedit"), "write_file"),
    **dict.fromkeys(("webfetch", "web_fetch"), "web_read"),
}

Names = tuple[str, ...]  # of the built-in tools
Decision = Literal["allow", "ask", "deny"]
Written = Annotated[Decision, BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)]


class PermissionsFile(Section):
    schema_url: str | None = Field(default=None, alias="$schema")
    default: Written | None = None
    rules: dict[str, Written] = {}


@dataclass(frozen=True)
class Rule:
    """`tool` or `tool(pattern)`. In both, `*` is any text and `[*]` is a star; nothing else is special."""

    text: str
    decision: Decision
    tool: str
    pattern: str | None
    paths: tuple[str, ...] = ()  # what a deny or ask rule's pattern means if it is taken for a path
    saved: bool = False  # by "always"

    @classmethod
    def allowing(cls, tool: str, subject: str | None) -> Rule:
        """The narrowest rule that does."""
        pattern = subject and (subject if tool == HOST else _escape(subject))
        return cls(f"{tool}({pattern})" if pattern else tool, "allow", tool, pattern)

    def names(self, tool: str) -> bool:
        if self.decision != "allow" and tool.startswith(f"{self.tool.removeprefix('mcp__')}__"):  # a whole server
            return True
        return self.tool == tool or ("*" in self.tool and tool not in GRANTS and fnmatchcase(tool, self.tool))

    def matches(self, subject: str | None) -> bool:
        if self.pattern is None or self.pattern == "*":
            return True
        return _any_matches((self.pattern,) if self.decision == "allow" else text_spellings(self.pattern), subject)

    def covers(self, path: str) -> bool:
        return self.matches(path) or _any_matches(self.paths, path)

    def is_exactly(self, subject: str | None) -> bool:
        return subject is not None and self.pattern == _escape(subject)


@dataclass(frozen=True)
class Permissions:
    default: Decision | None
    rules: list[Rule]

    def of(self, decision: Decision) -> list[Rule]:
        return [rule for rule in self.rules if rule.decision == decision]

    def hosts(self, configured: Sequence[str]) -> HostRules:
        allow, ask, deny = (
            tuple(rule.pattern or "*" for rule in self.of(decision) if rule.tool == HOST)
            for decision in STRICTEST_FIRST[::-1]
        )
        return HostRules((*allow, *configured), ask, deny)


def load_permissions(home: Home, project: Path, tools: Names) -> Permissions:
    """The user's rules, the saved ones and the project's, of which only deny and ask count without trust.

    Raises `UsageError` if a file has a mistake: that never means allow.
    """
    places = ((_own(home), False), (_saved(home, project), True))
    files = [_load(path, version, tools, saved) for path, saved in places if (version := _version(path))]
    if theirs := project_permissions(home, project, tools):
        if (theirs.default == "allow" or theirs.of("allow")) and not is_trusted(home, project):
            theirs = Permissions(
                None if theirs.default == "allow" else theirs.default, theirs.of("deny") + theirs.of("ask")
            )
        files.append(theirs)
    default = min((file.default for file in files if file.default), key=STRICTEST_FIRST.index, default=None)
    return Permissions(default, [_placed(rule, project) for file in files for rule in file.rules])


def project_permissions(home: Home, project: Path, tools: Names) -> Permissions | None:
    """As written, trusted or not."""
    return _load(path, stamp(path), tools) if (path := project_file(home, project, NAME)) else None


def save_allowed(home: Home, project: Path, rules: list[str]) -> None:
    path = _saved(home, project)
    before = read_json(path, PermissionsFile) if path.exists() else PermissionsFile()
    if added := {rule: "allow" for rule in rules if rule not in before.rules and rule != REACHED}:
        after = before.model_copy(update={"rules": before.rules | added})
        write_private(path, after.model_dump_json(indent=2, exclude_none=True, by_alias=True).encode(), sync=True)


def _placed(rule: Rule, project: Path) -> Rule:
    guards = rule.pattern and rule.decision != "allow"
    return replace(rule, paths=path_spellings(rule.pattern or "", project)) if guards else rule


@lru_cache(8)
def _own(home: Home) -> Path:
    return home.root / NAME


@lru_cache(64)
def _saved(home: Home, project: Path) -> Path:
    return project_records(home, project) / NAME


def _version(path: Path) -> Stamp:
    """A link that leads nowhere is a file that cannot be read, not a lack of rules."""
    return stamp(path) or ((0,) if os.path.islink(path) else None)


@lru_cache(64)
def _load(path: Path, _: Stamp, tools: Names, saved: bool = False) -> Permissions:
    file = read_json(path, PermissionsFile)
    rules = [replace(_rule(path, text, decision, tools), saved=saved) for text, decision in file.rules.items()]
    return Permissions(file.default, rules)


def _rule(path: Path, text: str, decision: Decision, tools: Names) -> Rule:
    if not (found := re.fullmatch(r"(?s)\s*(?:mcp__(?=.+__))?([\w*.-]+)\s*(?:\((.+)\))?\s*", text)):
        raise mistake(path, ("rules", text), "should be `tool` or `tool(pattern)`.")
    check_tool_name(path, ("rules", text), found[1], (*tools, *GRANTS))
    if decision != "allow" and found[2] and (fault := fault_in(found[2].strip())):
        raise mistake(path, ("rules", text), fault)
    if found[1] == HOST and found[2]:
        try:
            split_host(found[2].strip())
        except ValueError:
            raise mistake(path, ("rules", text), "should name a host, as in `host(localhost:5432)`.") from None
    return Rule(text, decision, found[1], found[2] and found[2].strip())


def check_tool_name(path: Path, keys: tuple[str | int, ...], name: str, known: Names) -> None:
    """A slip in a built-in tool's name would turn a guard off in silence. Any other name may be a plugin's."""
    if name not in known and "*" not in name and "__" not in name:
        near = get_close_matches(OTHER_AGENTS.get(name.lower(), name.lower()), known, n=1, cutoff=0.85)
        if near:
            raise mistake(path, keys, f"names no tool. Did you mean `{near[0]}`?")


def _escape(subject: str) -> str:
    return subject.replace("*", "[*]")


def _any_matches(patterns: tuple[str, ...], subject: str | None) -> bool:
    return subject is not None and any(fnmatchcase(subject, glob) for each in patterns for glob in _globs(each))


@lru_cache(4096)
def _globs(pattern: str) -> set[str]:
    glob = re.sub(r"\[\*\]|[?\[]", lambda found: found[0] if len(found[0]) > 1 else f"[{found[0]}]", pattern)
    # `git push *` covers `git push`, and `**/x` covers `x`.
    return {glob, glob.removesuffix(" *"), glob.replace("**/", "")}
