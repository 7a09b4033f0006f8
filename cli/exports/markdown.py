"""A session as one markdown file, in which a viewer finds no HTML to run and no image to load."""

import re

from markdown_it.token import Token

from vamp.cli.exports.sections import Section, fenced, heading, literal, sections
from vamp.cli.output import tell
from vamp.cli.render.markdown import parser
from vamp.cli.render.text import line
from vamp.client.stored import Stored
from vamp.settings.home import Home

_TITLES = {"tool": "**{}**", "note": "*{}*"}


def as_markdown(home: Home, session: str) -> str:
    tree = Stored(home, tell).tree(session)
    title, facts = heading(tree)
    parts = [f"# {literal(title)}", literal(facts), *(part for each in sections(tree) for part in _parts(each))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _parts(section: Section) -> list[str]:
    return [
        _TITLES.get(section.kind, "## {}").format(literal(section.title)),
        section.typed and fenced(section.typed, "text"),
        inert(section.body),
        *(f"*Image: {literal(line(image.name))}*" for image in section.images),
    ]


def inert(markdown: str) -> str:
    """With each block that holds HTML or an image made a block of code."""
    if not re.search(r"<|!\[", markdown):
        return markdown
    viewer, lines = parser(), markdown.split("\n")
    viewer.options["html"] = True
    live, block = {}, [0, 0]
    for token in viewer.parse(markdown):
        if token.level == 0 and token.map:
            block = token.map
        if any(map(_is_live, [token, *(token.children or [])])):
            live[block[0]] = block[1]
    for start, end in reversed(live.items()):
        lines[start:end] = [fenced("\n".join(lines[start:end]), "markdown")]
    return "\n".join(lines)


def _is_live(token: Token) -> bool:
    # An image's address may be defined in another message.
    return token.type in ("html_block", "html_inline", "image") or (token.type == "text" and "![" in token.content)
