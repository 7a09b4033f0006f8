"""What a shell line does, as far as its text tells."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache

from vamp.activities.base.hosts import pattern_for
from vamp.activities.gate.patterns import Invocation, index, tables
from vamp.activities.gate.scratch import targets
from vamp.activities.gate.shell import Part, Unclear, Word, parse
from vamp.activities.gate.wrappers import inner_parts
from vamp.protocol.hosts import join_host, split_host
from vamp.settings.secrets.names import is_credential_file

MOST_DEPTH = 8
UNSURE = "depends on an argument that is only known as it runs"
_URL = re.compile(r"(?:(?P<scheme>https?)://(?:[^/@\s]*@)?|/dev/tcp/|(?=localhost\b|127\.0\.0\.1|0\.0\.0\.0|\[::1))")
_HOST = re.compile(r"(?P<name>[\w.-]+|\[[\da-f:]+\])(?::(?P<port>\d+)|:\$[^/@]+)?(?:[/?#]|$)")
GLOB_PROBES = (".env", ".env.local", ".ssh", ".aws", ".netrc")


@dataclass(frozen=True)
class Risk:
    kind: str
    why: str
    confined: bool = False  # it cannot reach past a sandbox


@dataclass(frozen=True)
class Command:
    """One part of a line, judged."""

    text: str  # as written
    spellings: list[str]  # also without quotes, folder and leading options, so that a deny rule is not dodged by them
    nested: bool  # another command runs it
    known: bool  # no variable or input can change what it means
    risks: list[Risk]
    files: list[str]  # the arguments that may name a file to open
    credentials: list[str]
    hosts: list[str]  # those that its arguments show. Only a guess: the proxy sees where it really goes
    targets: list[Word]  # what it destroys, if that is plain
    only_reads: bool


@dataclass
class Reading:
    commands: list[Command] = field(default_factory=list)
    unclear: str | None = None  # why the line may do more than `commands` say


def only_reads(command: str) -> bool:
    """Whether the line is safe to run beside others, and without a checkpoint."""
    reading = classify(command)
    return not reading.unclear and all(each.only_reads for each in reading.commands)


@lru_cache(128)
def classify(line: str) -> Reading:
    reading = Reading()
    try:
        for part in parse(line):
            _read(part, reading, depth=0)
    except Unclear as error:
        reading.unclear = str(error)
    except RecursionError:
        reading.unclear = "is nested too deeply to check"
    return reading


def _read(part: Part, reading: Reading, depth: int) -> None:
    command = Invocation(part)
    inner: list[Part] = []
    try:
        if depth > MOST_DEPTH:
            raise Unclear("is nested too deeply to check")
        if part.words and not _names_program(part.words[0]):
            raise Unclear("runs a program that is only known as it runs")
        inner = inner_parts(part, command)
    except Unclear as error:
        reading.unclear = str(error)
    files = _files(part, command, inner)
    plain = [part.program, *command.arguments]
    from_subcommand = [command.program, *command.arguments[command.operands[0] :]] if command.operands else plain
    risks = _risks(command)
    judged = Command(
        text=part.text,
        spellings=[part.text, " ".join(plain), " ".join(from_subcommand)],
        nested=depth > 0,
        known=all(word.known for word in part.words),
        risks=risks,
        files=files,
        credentials=[name for name in files if _may_be_credential(name)],
        hosts=[*_hosts(command)] if risks else [],
        targets=targets(command) if risks else [],
        only_reads=not risks and _is_reader(part, command),
    )
    reading.commands.append(judged)
    for each in inner:
        _read(each, reading, depth + 1)


def _risks(command: Invocation) -> list[Risk]:
    sure = index("risks").find(command)
    risks = [
        Risk(rule["kind"], rule["why"], rule.get("confined", False))
        for pattern, rule in sure
        if not pattern.only_asks_for_help(command)
    ]
    if command.program not in ("<", ">"):  # a file whose name is in a variable is a file like any other
        unsure = [each for each in index("risks").find(command, if_unknown=True) if each not in sure]
        risks += [Risk(rule["kind"], UNSURE, rule.get("confined", False)) for _, rule in unsure]
    return risks


def _names_program(word: Word) -> bool:
    """`$VENV/bin/pytest` does; `$CMD` and `/bin/r?` don't."""
    name = word.rpartition("/")[2]
    return name == "[" or not re.search(r"[*?\[]" if word.known else r"[*?\[$`(){}]|^$", name)


def _is_reader(part: Part, command: Invocation) -> bool:
    # An upper-case variable, such as PATH or PAGER, can make a reader run something else.
    if any(not re.match(r"([a-z_][a-z\d_]*|LC_\w+|LANG|TZ|NO_COLOR)=", each) for each in part.variables):
        return False
    if not part.words:
        return True
    if not re.fullmatch(r"(/usr)?(/bin/)?[^/]+", part.words[0]):
        return False
    known = all(word.known for word in command.arguments)
    return any(known or not (pattern.absent or pattern.operands) for pattern, _ in index("readers").find(command))


def _files(part: Part, command: Invocation, inner: list[Part]) -> list[str]:
    words = [*part.variables]
    if not index("blind").find(command):
        skipped = {id(word) for each in inner for word in each.words}  # they are judged as the inner command's
        if command.operands and index("filters").find(command):
            skipped.add(id(command.operand(0)))
        not_files = tables()["not_files"].get(command.program, "").split()
        for before, word in zip(part.words, command.arguments, strict=False):
            option = word.partition("=")[0] if word.startswith("--") and "=" in word else before
            if id(word) not in skipped and option not in not_files:
                words.append(word)
    # The file in `--env-file=.env`, `-d @.env`, `HEAD:.env` and `{.env,x}`.
    names = [name for word in words if len(word) < 4096 for name in re.split(r"[=@:,{}]", word)]
    return [name for name in names if name and not name.startswith("-") and "\n" not in name]


def _hosts(command: Invocation) -> Iterator[str]:
    for word in command.arguments:
        if (url := _URL.match(word)) and (found := _HOST.match(word, url.end())):
            port = found["port"] or {"http": 80, "https": 443}.get(url["scheme"])
            with suppress(ValueError):
                name, number = split_host(f"{found['name']}:{port or '*'}")
                yield pattern_for(name, number) if number else join_host(name, None)


def _may_be_credential(name: str) -> bool:
    if re.search(r"[(;]|^\S+\s(?!.*/)|\b(process|meta)\.env$", name):  # code or prose
        return False
    globs = [piece for piece in name.split("/") if piece.startswith(".") and re.search(r"[*?\[]", piece)]
    return is_credential_file(name) or any(fnmatchcase(probe, glob) for glob in globs for probe in GLOB_PROBES)
