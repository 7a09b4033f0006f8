"""Definitions and references without a server: ripgrep finds the files with a name, and tree-sitter reads them.

Nothing is stored, so the answers follow every change on disk.
"""

import os
import re
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from vamp.activities.tools.lsp.source import Place, source_or_none, whole_word
from vamp.activities.tools.lsp.watch import only
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.ripgrep import ripgrep
from vamp.settings.programs.languages import language_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node

PARSING_SECONDS = 10
_GRAMMARS = {  # the protocol's id for a language -> its wheel, and the function in it
    **{id: (id, "language") for id in ("python", "go", "rust", "c", "cpp", "java", "ruby", "javascript")},
    "javascriptreact": ("javascript", "language"),
    "typescript": ("typescript", "language_typescript"),
    "typescriptreact": ("typescript", "language_tsx"),
    "csharp": ("c_sharp", "language"),
    "php": ("php", "language_php"),
}
# The grammars agree on these words in the types of their nodes.
_NAME = re.compile(r"identifier|^name$|^constant$")
_DECLARING = re.compile(
    r"(definition|declaration|declarator|signature|_item|_spec|_elem|_def|_variant|_constant|enumerator|parameter)$"
    r"|^(class|module|method|singleton_method|type_alias)$"
)
_PASSING_ON = re.compile(r"^(import_from_statement|export_clause|use_declaration)$")
_ASSIGNING = {"assignment", "short_var_declaration", "let_declaration", "for_statement", "for_in_statement"}
_LISTS = {"expression_list", "pattern_list", "tuple_pattern", "variable_name", "qualified_identifier"}
_KEYWORD = re.compile(
    r"\b(class|const|def|defmacro|defmodule|defp|enum|fn|fun|func|function|interface|let|local|mixin|object|protocol"
    r"|struct|trait|type|typealias|val|var)\s+([\w.]+[.:])?$"
)


@dataclass
class Occurrences:
    references: list[Place] = field(default_factory=list)  # definitions included
    definitions: list[Place] = field(default_factory=list)
    unread: int = 0  # files that there was no time for


async def files_with(workspace: Workspace, root: Path, name: str, beside: Path) -> list[Path]:
    """The files in the language of `beside` that hold the word: `beside` first, and then those nearest to it."""
    return [beside, *nearest_first(await files_holding(workspace, root, [name], beside) - {beside}, beside)]


async def files_holding(workspace: Workspace, root: Path, names: Sequence[str], like: Path) -> set[Path]:
    """The files in the language of `like` that hold any of the words."""
    if not names:
        return set()
    language = language_of(like)
    extensions = language.files if language else [re.sub(r"[^\w.]", "?", like.suffix.lower())]
    # Bytes, and only the names' ASCII: the files' encodings are not known yet.
    patterns = [f"--regexp={max(re.findall(r'[!-~]+', name) or [name], key=len)}" for name in names]
    options = ["--files-with-matches", "--fixed-strings", *["--word-regexp"] * "".join(names).isascii(), *patterns]
    found: set[Path] = set()
    async with aclosing(ripgrep(workspace, root, *options, *only(extensions), end=b"\0")) as batches:
        async for batch in batches:
            found.update(root / os.fsdecode(record) for record in batch)
    return found


def nearest_first(paths: Iterable[Path], to: Path) -> list[Path]:
    return sorted(paths, key=lambda path: (-len(os.path.commonpath([path, to])), path.parts))


def names_at(path: Path, text: str, rows: set[int], within: set[int]) -> tuple[set[str], set[str]]:
    """What other files can use: the names declared on `rows`, and the declarations and imports around `within`."""
    language = language_of(path)
    if not (grammar := _grammar(language.files[path.suffix.lower()]) if language else None):
        lines = text.split("\n")
        words = ((lines[row][:200], word) for row in rows for word in re.finditer(r"\w+", lines[row][:200]))
        return {word[0] for line, word in words if _KEYWORD.search(line, 0, word.start())}, {path.stem}
    from tree_sitter import Parser

    on, around, ordered = set[str](), set[str](), sorted(within)
    nodes = [(Parser(grammar).parse(text.encode()).root_node, False)]
    while nodes:
        parent, imports = nodes.pop()
        for node in parent.named_children:
            if not _NAME.search(node.type):
                if bisect_left(ordered, node.start_point.row) < bisect_right(ordered, node.end_point.row):
                    nodes.append((node, imports or bool(_PASSING_ON.search(node.type))))
            elif (imports or _defines(node)) and not _is_local(node):
                (on if node.start_point.row in rows and not imports else around).add((node.text or b"").decode())
    return on, around


def occurrences(paths: list[Path], name: str) -> Occurrences:
    """A definition inside a function counts only in the first file."""
    found, deadline = Occurrences(), time.monotonic() + PARSING_SECONDS
    for done, path in enumerate(paths):
        if time.monotonic() > deadline:
            found.unread = len(paths) - done
            break
        for line, defines, local in _uses(path, name):
            found.references.append(Place(path, line))
            if defines and not (local and done):
                found.definitions.append(Place(path, line))
    return found


def _uses(path: Path, name: str) -> Iterator[tuple[int, bool, bool]]:
    """Each use's line, whether it is a definition, and whether that is inside a function."""
    text, word, language = source_or_none(path) or "", whole_word(name), language_of(path)
    if not (grammar := _grammar(language.files[path.suffix.lower()]) if language else None):
        for number, line in enumerate(text.split("\n"), 1):
            if match := word.search(line):
                yield number, bool(_KEYWORD.search(line, max(match.start() - 200, 0), match.start())), False
        return
    from tree_sitter import Parser

    content, bare = text.encode(), name.lstrip("$").encode()
    tree = Parser(grammar).parse(content)
    for place in re.finditer(re.escape(bare), content):
        node = tree.root_node.descendant_for_byte_range(*place.span())
        if node and _NAME.search(node.type) and (node.text or b"").lstrip(b"$#") == bare:
            defines = _defines(node)
            yield node.start_point.row + 1, defines, defines and _is_local(node)


def _defines(node: Node) -> bool:
    while node.parent and node.parent.type in _LISTS:
        node = node.parent
    if not (parent := node.parent):
        return False
    if parent.type in ("parameters", "formal_parameters", "method_parameters", "typed_parameter"):
        return True
    if parent.type in _ASSIGNING:
        return node in (parent.child_by_field_name("left"), parent.child_by_field_name("pattern"))
    if parent.type.endswith("_specifier"):  # `struct x` with no body is a use
        return node == parent.child_by_field_name("name") and parent.child_by_field_name("body") is not None
    named = (each for key in ("name", "declarator", "pattern") for each in parent.children_by_field_name(key))
    return bool(_DECLARING.search(parent.type)) and node in named


def _is_local(node: Node) -> bool:
    while parent := node.parent:
        if re.search("function|method", parent.type):
            inside = (parent.child_by_field_name(key) for key in ("body", "parameters"))
            if node in inside:
                return True
        node = parent
    return False


@cache
def _grammar(id: str) -> Language | None:
    if id not in _GRAMMARS:
        return None
    from tree_sitter import Language

    wheel, function = _GRAMMARS[id]
    return Language(getattr(import_module(f"tree_sitter_{wheel}"), function)())
