"""What one session's edits have done to one server's files, and how much of that the model has been told."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vamp.activities.tools.lsp.problems import ERROR, Problem
from vamp.activities.tools.lsp.watch import Stamp, stamp_of


class Diagnosed(NamedTuple):
    text: str
    problems: list[Problem]


class Finding(NamedTuple):
    now: Diagnosed
    errors: list[Problem]  # those that are new
    stamps: dict[Path, Stamp | None]  # of the file and the edited ones: it holds while they stay the same

    @property
    def holds(self) -> bool:
        return all(stamp_of(path) == stamp for path, stamp in self.stamps.items())


@dataclass
class Review:
    before: dict[Path, str | None] = field(default_factory=dict)  # files about to be edited; None is no file
    edited: dict[Path, str | None] = field(default_factory=dict)  # their old texts, until a check has seen them through
    known: dict[Path, Diagnosed] = field(default_factory=dict)  # what is no news to the model
    found: dict[Path, Finding] = field(default_factory=dict)
    unchecked: int = 0  # files that were past a limit
    changed: asyncio.Event = field(default_factory=asyncio.Event)  # since the check began
    hurry: bool = False  # someone waits for the check
    check: asyncio.Task[None] | None = None

    @property
    def checking(self) -> bool:
        return bool(self.check and not self.check.done())

    def compare(self, path: Path, now: Diagnosed, stamps: dict[Path, Stamp | None]) -> None:
        old = self.known.get(path, Diagnosed("", []))
        if errors := new_errors(old.problems, old.text, now.problems, now.text):
            self.found[path] = Finding(now, errors, stamps)
        else:
            self.tell(path, now)

    def tell(self, path: Path, now: Diagnosed) -> None:
        self.known[path] = now
        self.found.pop(path, None)

    def take(self) -> dict[Path, list[Problem]]:
        """The findings that still hold. The others stay, for the next check."""
        ready = {path: finding for path, finding in self.found.items() if finding.holds}
        for path, finding in ready.items():
            self.tell(path, finding.now)
        return {path: finding.errors for path, finding in ready.items()}


def new_errors(before: list[Problem], old: str, after: list[Problem], new: str) -> list[Problem]:
    """An error is old if there was one with its message: on a line with the same text, or failing that on any."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    before, after = ([each for each in problems if each.severity == ERROR] for problems in (before, after))

    def on(lines: list[str]) -> Callable[[Problem], object]:
        return lambda problem: (problem.message, "".join(lines[problem.line - 1 : problem.line]).strip())

    moved = _without(after, on(new_lines), Counter(map(on(old_lines), before)))
    gone = _without(before, on(old_lines), Counter(map(on(new_lines), after)))
    return _without(moved, lambda problem: problem.message, Counter(problem.message for problem in gone))


def _without(problems: list[Problem], key: Callable[[Problem], object], known: Counter[object]) -> list[Problem]:
    left = []
    for problem in problems:
        known[key(problem)] -= 1
        if known[key(problem)] < 0:
            left.append(problem)
    return left
