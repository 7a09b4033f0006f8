"""Where tree-sitter's bash grammar differs from bash, in ways that could hide a command."""

import re
from itertools import pairwise

from tree_sitter import Node

LITERALS = ("word", "number", "string_content", "regex", "extglob_pattern")
ON_ONE_LINE = (
    *("command", "declaration_command", "unset_command", "test_command", "redirected_statement", "file_redirect"),
    *("herestring_redirect", "concatenation", "variable_assignment", "variable_assignments", "negated_command"),
)
SUBSTITUTION = re.compile(r"`|\$\(")


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def readable(line: str) -> str:
    """The grammar fails on the common `<<E 2>&1 | tail`, but not on `2>&1 <<E | tail`, which means the same."""
    return re.sub(r"""(?<= )(<<-? ?(['"]?)\w+\2) (2>&1|2>/dev/null)(?= \|)""", r"\3 \1", line)


def is_quoted(heredoc_body: Node) -> bool:
    siblings = heredoc_body.parent.children if heredoc_body.parent else []
    return any(each.type == "heredoc_start" and re.search(r"['\"\\]", text_of(each)) for each in siblings)


def is_misread(node: Node, source: bytes) -> bool:
    match node.type:
        case "comment":  # to bash, only a `#` that starts a word
            return bool(re.search(rb"(?s)(\\.|[^\s;&|(])\Z", source[max(node.start_byte - 2, 0) : node.start_byte]))
        case "command_substitution" if (text := text_of(node).lstrip()).startswith(("`", "$`")):
            return bool(re.search(r"(?s)\\[`$\\]|#|`.*`.*`", text))
        case "arithmetic_expansion":
            return "#" in text_of(node) or "'" in text_of(node)
        case "expansion":  # `$${a}` starts with the process id
            return source.endswith(b"$", 0, node.start_byte)
        case "simple_expansion":
            return bool(re.search(r"[\s`\\]", text_of(node).lstrip()))
        case "heredoc_redirect":
            return _ends_elsewhere(node, source)
        case "heredoc_body" if not is_quoted(node):
            parsed = "".join(text_of(child) for child in node.named_children if child.type != "heredoc_content")
            return _substitutions(text_of(node)) > _substitutions(parsed)
        case "word" if "\n" in _unescaped(text_of(node)):
            return True
        case kind if kind in ON_ONE_LINE:
            return _skips_text(node, source)
    return node.type in LITERALS and _substitutions(text_of(node)) > 0


def _skips_text(node: Node, source: bytes) -> bool:
    """The grammar may pass over the end of a line, and take the next command for arguments."""
    for before, after in pairwise(node.children):
        gap = source[before.end_byte : after.start_byte].replace(b"\\\n", b"").strip(b" \t")
        if gap not in (b"", b"-") or after.type == "``":  # it also drops the dash of `python - <<E`, which is harmless
            return True
    return False


def _ends_elsewhere(heredoc: Node, source: bytes) -> bool:
    """Bash ends a here-document at the first line that is its marker and nothing else."""
    start, end = (next(each for each in heredoc.children if each.type == f"heredoc_{it}") for it in ("start", "end"))
    if not (marker := re.fullmatch(r"""(['"]?)\\?([\w.-]+)\1""", text_of(start))):
        return True
    indent = rb"\t*" if any(each.type == "<<-" for each in heredoc.children) else b""
    line = re.compile(rb"(?m)^" + indent + re.escape(marker[2].encode()) + rb"$").search(source, start.end_byte)
    return not line or line.end() != end.end_byte


def _unescaped(text: str) -> str:
    return re.sub(r"(?s)\\.", "", text)


def _substitutions(text: str) -> int:
    return len(SUBSTITUTION.findall(_unescaped(text)))
