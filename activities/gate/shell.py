"""Takes a shell line apart into the simple commands and redirections that bash would carry out."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Self

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from vamp.activities.gate.constants import may_set_variables, with_constants
from vamp.activities.gate.grammar import is_misread, is_quoted, readable, text_of

MOST_CHARACTERS = 256_000
MOST_NODES = 10_000

BUILTINS = ("declaration_command", "unset_command")  # the grammar has no `command` node for these


class Unclear(Exception):
    """The line cannot be judged. The text says why."""


class Word(str):
    """An argument without its quotes. If only running the line would tell its value, it is not `known`."""

    source: str
    known: bool

    def __new__(cls, value: str, source: str | None = None, known: bool = True) -> Self:
        word = super().__new__(cls, value)
        word.source, word.known = source or value, known
        return word


@dataclass
class Part:
    """A simple command. A redirection is one too, with `>` or `<` as its program."""

    words: list[Word]
    variables: list[Word] = field(default_factory=list)  # NAME=value
    input: Word | None = None  # a here-document

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2].lower() if self.words else ""

    @property
    def text(self) -> str:
        return " ".join(word.source for word in (*self.variables, *self.words))


def parse(line: str) -> list[Part]:
    if len(line) > MOST_CHARACTERS:
        raise Unclear("is too long to check")
    if re.search(r"[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]", line):  # the grammar takes some for spaces; bash doesn't
        raise Unclear("has control characters")
    source = readable(line).encode()
    root, parts = _parse(source)
    if (plainer := with_constants(root, source)) == source:
        return parts
    _, known = _parse(plainer)
    unsure = any(may_set_variables(each.words, [word.source for word in each.words]) for each in known)
    return parts if unsure else known


def _parse(source: bytes) -> tuple[Node, list[Part]]:
    root = _parser().parse(source).root_node
    if root.descendant_count > MOST_NODES:
        raise Unclear("is too long to check")
    if root.has_error:
        raise Unclear("could not be parsed")
    parts: list[Part] = []
    pending = [root]
    while pending:
        node = pending.pop()
        if is_misread(node, source):
            raise Unclear("could not be parsed")
        parts += _parts(node, source)
        pending += reversed(node.named_children)
    return root, parts


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def _parts(node: Node, source: bytes) -> list[Part]:
    match node.type:
        case "command":
            return [_command(node, source)]
        case "file_redirect":
            operator = next(child.type for child in node.children if not child.is_named)
            target = _words(node.children_by_field_name("destination"), source)[:1]
            if target and target[0] != "/dev/null" and not (operator.endswith("&") and target[0].isdigit()):
                return [Part([Word("<" if operator == "<" else ">", operator), *target])]
        case "variable_assignment" if node.parent and node.parent.type not in ("command", *BUILTINS):
            return [Part([], [_word(node)])]
        case "for_statement":
            names = [text_of(each) for each in node.children_by_field_name("variable")]
            values = _words(node.children_by_field_name("value"), source)
            return [Part([*map(Word, ["for", *names, "in"]), *values])]
        case kind if kind in BUILTINS:
            return [Part([Word(node.children[0].type), *_words(node.named_children, source)])]
    return []


def _command(node: Node, source: bytes) -> Part:
    nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    part = Part([], [_word(child) for child in node.named_children if child.type == "variable_assignment"])
    redirects = _redirects(node)
    for redirect in redirects:
        # The grammar files what follows a redirection's target under it: `git >log push`.
        nodes += redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
        redirects += redirect.children_by_field_name("redirect")
        for child in redirect.named_children:
            if child.type == "heredoc_body":
                part.input = Word(text_of(child), known=is_quoted(child) or not re.search(r"[$`\\]", text_of(child)))
            elif redirect.type == "herestring_redirect":
                part.input = _word(child)
    part.words = _words(sorted(nodes, key=lambda each: each.start_byte), source)
    return part


def _redirects(command: Node) -> list[Node]:
    """Its own, and those of each pipeline or list that it ends."""
    found, node = command.children_by_field_name("redirect"), command
    while (parent := node.parent) and parent.type in ("redirected_statement", "pipeline", "list", "negated_command"):
        if parent.type == "redirected_statement":
            found += [child for child in parent.named_children if child.type.endswith("_redirect")]
        elif parent.end_byte != node.end_byte:
            break
        node = parent
    return found


def _words(nodes: list[Node], source: bytes) -> list[Word]:
    words: list[Word] = []
    end = 0
    for node in nodes:
        word = _word(node)
        if words and not source[end : node.start_byte].replace(b"\\\n", b""):  # one word to bash, two to the grammar
            last = words.pop()
            word = Word(last + word, last.source + word.source, last.known and word.known)
        words.append(word)
        end = node.end_byte
    return words


def _word(node: Node) -> Word:
    text = text_of(node)
    match node.type:
        case "word" | "number" | "variable_name" | "=" | "+=" | "==" | "$":
            return Word(re.sub(r"\\\n|\\(.)", r"\1", text), text)
        case "raw_string":
            return Word(text[1:-1], text)
        case "ansi_c_string":
            with suppress(UnicodeError):
                if not re.search(r"\\[^abfnrtvx1-7'\"\\]|\\x0", text):
                    return Word(text[2:-1].encode().decode("unicode_escape"), text)
        case "string":
            known = all(child.type == "string_content" for child in node.named_children)
            return Word(re.sub(r'\\\n|\\([$`"\\])', r"\1", text.lstrip()[1:-1]), text, known)
        case "concatenation" | "command_name" | "variable_assignment":
            pieces = [_word(child) for child in node.children]
            bare = "".join(piece.source for piece in pieces if not piece.source.startswith(("'", '"')))
            expands = any("," in braces or ".." in braces for braces in re.findall(r"\{[^{}]*\}", bare))
            return Word("".join(pieces), text, all(piece.known for piece in pieces) and not expands)
    return Word(text, text, known=False)
