"""The formats of `vamp export`."""

from vamp.cli.exports.jsonl import as_jsonl
from vamp.cli.exports.markdown import as_markdown
from vamp.cli.exports.page import as_html

WRITERS = {"md": as_markdown, "html": as_html, "jsonl": as_jsonl}
