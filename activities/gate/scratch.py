"""Tells whether a command destroys only what is in the session's own temp folder."""

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from vamp.activities.gate.patterns import Invocation
from vamp.activities.gate.shell import Word

_IN_TEMP = re.compile(r"(?:/tmp|\$TMPDIR|\$\{TMPDIR(?::-/tmp)?\})((?:/[\w.*+-]+)+)/?")


def targets(command: Invocation) -> list[Word]:
    """The paths that it destroys. Empty if that is not plain."""
    operands = [command.arguments[place] for place in command.operands]
    match command.program:
        case "rm" | "unlink" | "shred" | "rimraf" | "truncate":
            return operands
        case "chmod" | "chown" | "chgrp" if set(command.options) <= {"-R", "--recursive"}:
            return operands[1:]
        case "find" if not command.has("-follow"):
            return [*takewhile(lambda word: not word.startswith("-"), command.arguments)]
        case "dd":
            return [Word(word[3:], word.source, word.known) for word in operands if word.startswith("of=")]
    return []


def are_scratch(paths: list[Word], folders: Iterable[Path]) -> bool:
    """`folders` are the user's, which a sandbox shows at their own paths, also under /tmp."""
    found = [
        _IN_TEMP.fullmatch(path) for path in paths if not (path.startswith("$") and re.search(r"['\\]", path.source))
    ]
    if not paths or len(found) < len(paths):
        return False
    for each in found:
        if not each or re.search(r"/\.[.*]?(/|$)|/\.\*", each[1]):
            return False
        start, wild, _ = f"/tmp{each[1]}".partition("*")
        start += "" if wild else "/"
        if any(
            f"{folder}/".startswith(start) or start.startswith(f"{folder}/".replace("//", "/")) for folder in folders
        ):
            return False
    return True
