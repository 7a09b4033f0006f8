"""Puts in the values of variables that a line itself sets once and for all, as in `PY=python; $PY -V`."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from tree_sitter import Node

from vamp.activities.gate.grammar import text_of

_PLAIN = re.compile(r"""(['"]?)([\w./:+-]+(?: [\w./:+-]+)*)\1""", re.ASCII)  # means the same in quotes and out
_NEW_TEMP = re.compile(r"""("?)\$\(mktemp( -[dqu]+| --directory| --suffix[= ][\w.]+)*\)\1""")
_IN_TEMP = re.compile(r"""("?)(\$TMPDIR|\$\{TMPDIR\})(/[\w./-]+)\1""")
# With these, a variable can change where its name is not written.
_SETTERS = {"read", "readarray", "mapfile", "getopts", "declare", "typeset", "local", "unset", "eval", "source", "trap"}
_INDIRECT = re.compile(r"\bIFS\b|\\\n")
_SET_BY_BASH = re.compile(r"_|BASH.*|REPLY|(OLD)?PWD|S?RANDOM|SECONDS|LINENO|E?UID|PPID|OPT...|PIPESTATUS|FUNCNAME")


def with_constants(root: Node, source: bytes) -> bytes:
    line = source.decode()
    if "=" not in line or "$" not in line or _INDIRECT.search(line):
        return source
    constants = {name: (node, value) for node in _certain(root) for name, value in _constant(node, line)}
    pieces, done = list[bytes](), 0
    for use in _uses(root) if constants else ():
        node, value = constants.get(text_of(use).strip("${}"), (use, ""))
        splits = " " in value and not (use.parent and use.parent.type == "command_name")
        joins = re.match(rb"[\w$]", source[use.start_byte - 1 : use.start_byte])
        if node.end_byte <= use.start_byte and not splits and not joins:
            pieces += [source[done : use.start_byte], value.encode()]
            done = use.end_byte
    return b"".join([*pieces, source[done:]])


def may_set_variables(words: Sequence[str], sources: Sequence[str]) -> bool:
    run = [*dropwhile(lambda word: word in ("command", "builtin", "time") or word.startswith("-"), words), "", ""]
    exports = run[0] in ("export", "readonly") and not all(re.match(r"\w*(=|$)", each) for each in sources[1:])
    return run[0] in (*_SETTERS, ".", "alias") or exports or (run[0] == "printf" and run[1].startswith("-v"))


def _certain(node: Node) -> Iterator[Node]:
    """The assignments that run in the line's own shell, whatever else fails."""
    for child in node.named_children if node.type == "program" else node.named_children[:1]:
        if child.next_sibling and child.next_sibling.type == "&":
            continue
        if child.type == "variable_assignment":
            yield child
        elif child.type == "list":
            yield from _certain(child)


def _constant(assignment: Node, line: str) -> Iterator[tuple[str, str]]:
    name, _, value = text_of(assignment).partition("=")
    if not name.isidentifier() or _SET_BY_BASH.fullmatch(name) or name == "TMPDIR":
        return
    if len(re.findall(rf"(?<![\w$]){name}\+?[=\[]|\b(?:for|select|coproc)\s+{name}\b|\{{{name}\}}[<>]", line)) > 1:
        return
    if plain := _PLAIN.fullmatch(value):
        yield name, plain[2]
    elif _NEW_TEMP.fullmatch(value):
        yield name, "${TMPDIR}/new"
    elif inside := _IN_TEMP.fullmatch(value):
        yield name, f"${{TMPDIR}}{inside[3]}"


def _uses(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        if (node := pending.pop()).type in ("simple_expansion", "expansion"):
            yield node
        elif node.type != "heredoc_body":
            pending += reversed(node.named_children)
