"""Source files as servers and the index see them, and places in them."""

import re
from pathlib import Path
from typing import NamedTuple

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.disk import content_of, explained
from vamp.activities.workspace.files.text import LINE_END, Text, printable

MOST_SOURCE_BYTES = 5_000_000
MOST_LINES_SUGGESTED = 5
MOST_COLUMNS = 4
_LINE_SEPARATORS = re.compile("[\u2028\u2029]")  # TypeScript counts these as line ends, and the file tools don't


class Place(NamedTuple):
    path: Path
    line: int  # from 1


class Unavailable(Exception):
    """Its text says why no language server can answer."""


class Crashed(Unavailable):
    """The server's process has ended."""


class Refused(Unavailable):
    """The server answered with an error."""


def read_source(path: Path) -> str:
    """Its lines are those of `read_file`, whatever the file's encoding and line ends."""
    with explained(path.name):
        content = content_of(path)
    if content is None:
        raise ToolError(f"{path.name}: No such file.")
    if len(content) > MOST_SOURCE_BYTES:
        raise ToolError(f"{path.name} is over {MOST_SOURCE_BYTES // 10**6} MB, too large to analyze.")
    if (text := Text.of(content)) is None:
        raise ToolError(f"{path.name} is not text.")
    return _LINE_SEPARATORS.sub(" ", LINE_END.sub("\n", printable(text.body)))


def source_or_none(path: Path) -> str | None:
    try:
        return read_source(path)
    except ToolError:
        return None


def bare_name(symbol: str) -> str:
    """The last name in what a model may write: `Parser.parse()`, `io::Read`, `def parse`."""
    names = re.findall(r"[\w$]+(?:-[\w$]+)*", symbol.partition("(")[0] or symbol)
    return str(names[-1]) if names else symbol.strip()


def whole_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")


def columns_of(symbol: str, text: str, line: int) -> list[int]:
    """Where the symbol starts on a line, in UTF-16 units as the protocol counts. The likeliest place is first."""
    name, lines = bare_name(symbol), text.split("\n")
    if not name:
        raise ToolError("`symbol` is empty. Give the name as it is written on that line.")
    word = whole_word(name)
    written = lines[line - 1] if 1 <= line <= len(lines) else ""
    if starts := [found.start() for found in word.finditer(written)]:
        qualifier = symbol.rpartition(name)[0].strip()
        starts.sort(key=lambda start: (not written.endswith(qualifier, 0, start), written.count('"', 0, start) % 2))
        return [len(written[:start].encode("utf-16-le")) // 2 for start in starts[:MOST_COLUMNS]]
    others = [number for number, each in enumerate(lines, 1) if word.search(each)]
    nearest = sorted(sorted(others, key=lambda number: abs(number - line))[:MOST_LINES_SUGGESTED])
    hint = f"The nearest lines with it: {', '.join(map(str, nearest))}." if nearest else "It is nowhere in the file."
    raise ToolError(f"`{name}` is not on line {line}. {hint}")
