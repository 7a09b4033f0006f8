"""A session as one HTML page, which loads nothing and runs nothing."""

from collections.abc import Callable
from functools import partial
from html import escape

from vamp.cli.exports.jsonl import encoded
from vamp.cli.exports.sections import Section, heading, sections
from vamp.cli.output import tell
from vamp.cli.render.markdown import parser
from vamp.cli.render.text import clean, line
from vamp.cli.render.tools import diff_rows
from vamp.client.stored import Stored
from vamp.settings.home import Home

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
STYLE = """
:root { color-scheme: light dark; --faint: #8881; --line: #8884; --muted: light-dark(#555, #aaa) }
body { font: 16px/1.55 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
body { overflow-wrap: anywhere }
h1 { font-size: 1.4rem; margin-bottom: 0 }
section { margin: 1.2rem 0 }
.who, .note, .facts { color: var(--muted); font-size: .85rem }
.user { background: var(--faint); border-left: 3px solid #39c; padding: .5rem 1rem }
.user p { white-space: pre-wrap; margin: .3rem 0 }
summary { cursor: pointer; font: .85rem/1.8 ui-monospace, monospace }
pre { background: var(--faint); padding: .7rem; overflow-x: auto; font-size: .85rem; border-radius: 4px }
ins, del { text-decoration: none } ins { background: #2a43 } del { background: #e333 }
table { border-collapse: collapse } td, th { border: 1px solid var(--line); padding: .2rem .6rem }
img { max-width: 100% }
"""


def as_html(home: Home, session: str) -> str:
    tree, blobs = Stored(home, tell).tree(session), partial(Stored(home).blob, session)
    title, facts = map(escape, heading(tree))
    markdown = parser().disable("image")  # one from the web would tell its server who reads the page
    markdown.options["highlight"] = lambda code, language, _: _diff(code) if language == "diff" else ""
    body = "\n".join(_section(each, clean(markdown.render(each.body)), blobs) for each in sections(tree))
    return (
        f'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width"><meta name="referrer" content="no-referrer">\n'
        f"<title>{title}</title>\n<style>{STYLE}</style>\n</head>\n"
        f'<body>\n<h1>{title}</h1>\n<p class="facts">{facts}</p>\n{body}\n</body>\n</html>\n'
    )


def _section(section: Section, body: str, blobs: Callable[[str], bytes]) -> str:
    for image, content in encoded(blobs, [each for each in section.images if each.media_type in IMAGE_TYPES]):
        body += f'<img alt="{escape(line(image.name))}" src="data:{image.media_type};base64,{content}">'
    title = escape(section.title)
    if section.typed:
        body = f"<p>{escape(section.typed)}</p>{body}"
    if section.kind == "tool":
        return f"<details><summary>{title}</summary>{body}</details>"
    if section.kind == "note":
        return f'<div class="note">{title}{body}</div>'
    return f'<section class="{section.kind}"><div class="who">{title}</div>{body}</section>'


def _diff(patch: str) -> str:
    forms = {"+": "<ins>{}</ins>", "-": "<del>{}</del>"}
    return "\n".join(forms.get(kind, "{}").format(escape(text)) for kind, text in diff_rows(patch))
