"""A model's markdown."""

import re

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, TableElement
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table

from vamp.cli.render.text import clean

_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})([^`\n]*)$", re.MULTILINE)


def parser() -> MarkdownIt:
    """With HTML off, `List<String>` stays text."""
    return MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Code(CodeBlock):
    """No margin and no background, so that it copies as it is and suits any terminal."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Table(TableElement):
    """A narrow terminal folds cells. It must not cut them."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else []:
                column.overflow = "fold"
            yield table


class _Heading(Heading):
    LEVEL_ALIGN = {}


class Prose(Markdown):
    """Links show their address, and none is clickable under other words."""

    elements = Markdown.elements | {"fence": _Code, "code_block": _Code, "heading_open": _Heading, "table_open": _Table}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False, justify="default")
        self.markup = clean(text)
        self.parsed = parser().parse(self.markup)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # Parsing decodes `%1b` in an address, so what comes out is cleaned too.
        for part in super().__rich_console__(console, options):
            for segment in [part] if isinstance(part, Segment) else console.render(part, options):
                yield Segment(clean(segment.text), segment.style)


def last_lines(text: str, lines: int) -> str:
    """The end of a reply that is still arriving. A code block that the cut falls in is opened again."""
    tail = "\n".join(text[-lines * 400 :].split("\n")[-lines:])
    fence = open_fence(text[: len(text) - len(tail)])
    return f"{''.join(fence)}\n{tail}" if fence else tail


def open_fence(text: str) -> tuple[str, str] | None:
    """The fence and the language of the code block in which `text` ends."""
    opened = None
    for fence, language in _FENCE.findall(text):
        if not opened:
            opened = fence, language
        elif fence.startswith(opened[0]) and not language.strip():
            opened = None
    return opened
