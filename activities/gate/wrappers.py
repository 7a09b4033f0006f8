"""Finds the commands that a command runs: `env rm`, `xargs rm`, `find -exec rm`, `bash -c 'rm'`."""

import re
from itertools import takewhile

from vamp.activities.gate.patterns import Entry, Invocation, index
from vamp.activities.gate.shell import Part, Unclear, Word, parse

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
FROM_INPUT = Word("$@", known=False)


def inner_parts(part: Part, command: Invocation) -> list[Part]:
    if command.program in SHELLS:
        return _shell(part, command)
    if command.program in ("source", ".") and _is_stream(command.operand(0)):
        return _script(part.input)
    if command.program == "alias":
        return [each for word in command.arguments for each in _script(Word(word.partition("=")[2], known=word.known))]
    found: list[Part] = []
    for pattern, wrapper in index("wrappers").find(command):
        named = len(pattern.operands)
        arguments = command.arguments[command.operands[named - 1] + 1 if named else 0 :]
        for words in (
            _marked(arguments, wrapper["after"].split()) if "after" in wrapper else [_rest(arguments, wrapper)]
        ):
            if words:
                found += _run(words, wrapper, part)
    return found


def _run(words: list[Word], wrapper: Entry, outer: Part) -> list[Part]:
    if wrapper.get("script") == "first":
        return _script(words[0])
    if wrapper.get("script") == "all":
        return _script(Word(" ".join(words), known=all(word.known for word in words)))
    variables = list(takewhile(lambda word: re.match(r"\w+=", word), words))
    words = words[len(variables) :]
    return [Part([*words, FROM_INPUT] if wrapper.get("adds_arguments") else words, variables, outer.input)]


def _rest(arguments: list[Word], wrapper: Entry) -> list[Word]:
    """What follows the wrapper's own options and operands."""
    valued, operands, place = wrapper.get("valued", "").split(), wrapper.get("operands", 0), 0
    while place < len(arguments):
        word = arguments[place]
        if word.startswith("-"):
            place += word in valued or (bool(re.fullmatch(r"-[a-zA-Z\d]+", word)) and _ends_in_valued(word, valued))
        elif (operands := operands - 1) < 0:
            break
        place += 1
    return arguments[place:]


def _ends_in_valued(cluster: str, valued: list[str]) -> bool:
    """`-rn 1` takes the next word, but `-Iname` has its value already."""
    return next((place for place, letter in enumerate(cluster) if f"-{letter}" in valued), 0) == len(cluster) - 1


def _marked(arguments: list[Word], markers: list[str]) -> list[list[Word]]:
    """What follows each option such as `-exec`, up to its `;`."""
    found: list[list[Word]] = []
    inside = False
    for word in arguments:
        if inside := inside and word != ";" and not (word == "+" and found[-1][-1:] == ["{}"]):
            found[-1].append(word)
        elif marker := next((each for each in markers if word == each or word.startswith(f"{each}=")), None):
            attached = word[len(marker) + 1 :]
            found.append([Word(attached, known=word.known)] if attached else [])
            inside = True
    return found


def _shell(part: Part, command: Invocation) -> list[Part]:
    rest = _rest(command.arguments, {"valued": "-o -O --rcfile --init-file"})
    options = "".join(word for word in command.arguments[: len(command.arguments) - len(rest)] if word[1:2] != "-")
    if rest and rest[0].startswith("+"):
        raise Unclear("starts a shell in a way that could not be followed")
    if "c" in options:
        return _script(rest[0] if rest else None)
    if command.has("--version") and not rest:
        return []
    return _script(part.input) if not rest or "-s" in options or _is_stream(rest[0]) else []


def _is_stream(file: Word | None) -> bool:
    return file is not None and file.startswith(("<(", "/dev/", "/proc/"))


def _script(text: Word | None) -> list[Part]:
    if text is None or not text.known:
        raise Unclear("runs shell code that is only known as it runs")
    return parse(text)
