"""The tables of rules.toml, and how a command is matched against their patterns."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from vamp.activities.gate.shell import Part, Word

Entry = dict[str, Any]


@cache
def tables() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("rules.toml").read_text())


def family(program: str) -> str:
    """`python3.12` is `python`, and `mkfs.ext4` is `mkfs`."""
    return re.sub(r"^(python|pip)[\d.]+$|^(mkfs)\..*", r"\1\2", program)


class Invocation:
    """A command's arguments, sorted into options and operands."""

    def __init__(self, part: Part) -> None:
        self.program = family(part.program)
        self.arguments = part.words[1:]
        self.options: list[str] = []
        self.operands: list[int] = []  # places in `arguments`
        valued = tables()["valued"].get(self.program, "").split()
        is_value = ended = False
        for place, word in enumerate(self.arguments):
            if is_value:
                is_value = False
            elif word.startswith(("-", "+")) and len(word) > 1 and not ended:
                self.options.append(word.partition("=")[0])
                is_value, ended = word in valued and not self.operands, word == "--"
            else:
                self.operands.append(place)

    def operand(self, index: int) -> Word | None:
        return self.arguments[self.operands[index]] if index < len(self.operands) else None

    def has(self, option: str) -> bool:
        """Also `-f` in `-rf`, and `--force` as `--forc`."""
        if re.fullmatch(r"-\w", option):
            return any(each[1] != "-" and option[1] in each for each in self.options)
        return any(
            each == option or (each[:2] == "--" and each[2:] and option.startswith(each)) for each in self.options
        )


@dataclass(frozen=True)
class Pattern:
    operands: list[re.Pattern[str]]
    options: list[list[str]]
    absent: list[str]
    anywhere: list[re.Pattern[str]]

    @classmethod
    def of(cls, tokens: list[str]) -> Pattern:
        return cls(
            [re.compile(token) for token in tokens if token[0] not in "-!*"],
            [token.split("|") for token in tokens if token[0] == "-"],
            [option for token in tokens if token[0] == "!" for option in token[1:].split("|")],
            [re.compile(token[1:]) for token in tokens if token[0] == "*"],
        )

    def matches(self, command: Invocation, *, if_unknown: bool) -> bool:
        for index, expected in enumerate(self.operands):
            word = command.operand(index)
            if not (expected.fullmatch(word or "") or (if_unknown and index == 0 and word and not word.known)):
                return False
        if not all(any(map(each.fullmatch, command.arguments)) for each in self.anywhere):
            return False
        return all(any(map(command.has, each)) for each in self.options) and not any(map(command.has, self.absent))

    def only_asks_for_help(self, command: Invocation) -> bool:
        """With any other option or operand, `--help` may be a value, or go to another program."""
        helps = ("--help", "-h") if command.program == "git" else ("--help",)
        alone = len(command.options) == 1 and len(command.operands) <= len(self.operands)
        return alone and command.arguments[-1] in helps and all(word.known for word in command.arguments)


class Index[T]:
    """Patterns by program, so that a command meets only the few that could match it."""

    def __init__(self, entries: list[tuple[str, T]]) -> None:
        self._entries: dict[str, list[tuple[list[str], T]]] = {}
        for text, value in entries:
            programs, *tokens = text.split()
            for program in programs.split("|"):
                self._entries.setdefault(program, []).append((tokens, value))
        self._compiled: dict[str, list[tuple[Pattern, T]]] = {}

    def find(self, command: Invocation, *, if_unknown: bool = False) -> list[tuple[Pattern, T]]:
        """With `if_unknown`, a subcommand that is in a variable matches any."""
        if (name := command.program) in self._entries and name not in self._compiled:
            self._compiled[name] = [(Pattern.of(tokens), value) for tokens, value in self._entries[name]]
        return [each for each in self._compiled.get(name, []) if each[0].matches(command, if_unknown=if_unknown)]


@cache
def index(table: str) -> Index[Entry]:
    return Index([(pattern, entry) for entry in tables()[table] for pattern in entry["commands"]])
