"""A branch's story as pieces of markdown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vamp.cli.exports.jsonl import images_of
from vamp.cli.render.listings import subject
from vamp.cli.render.markdown import open_fence
from vamp.cli.render.text import clean, exact, line
from vamp.cli.render.tools import tool_line
from vamp.cli.render.transcript import remark
from vamp.cli.render.usage import usage
from vamp.client.stored import Stored
from vamp.protocol import events as e
from vamp.protocol.parts import Image, ToolCall
from vamp.protocol.tree import Tree
from vamp.protocol.views import summary_of
from vamp.settings.home import Home


class Section(NamedTuple):
    kind: str  # `user`, `assistant`, `tool` or `note`
    title: str  # plain text
    body: str  # markdown
    images: list[Image]


def as_markdown(home: Home, session: str) -> str:
    tree = Stored(home).tree(session)
    title, facts = heading(tree)
    parts = [f"# {_literal(title)}", _literal(facts)]
    for each in sections(tree):
        form = {"tool": "**{}**", "note": "*{}*"}.get(each.kind, "## {}")
        parts += [form.format(_literal(each.title)), each.body]
        parts += [f"*Image: {_literal(line(image.name))}*" for image in each.images]
    return "\n\n".join(filter(None, parts)) + "\n"


def heading(tree: Tree) -> tuple[str, str]:
    summary = summary_of(tree)
    facts = [f"Session {summary['id']}", f"{tree.events[0].timestamp:%Y-%m-%d}", tree.start.model, usage(tree.spent)]
    return line(summary["preview"]) or "vamp session", " · ".join(map(line, facts))


def sections(tree: Tree) -> Iterator[Section]:
    calls: dict[str, ToolCall] = {}
    for event in tree.path():
        match data := event.data:
            case e.UserMessage():
                attached = "".join(f"\n\n*Attached: {_literal(line(each.path))}*" for each in data.attachments)
                yield Section("user", "You", _closed(data.content) + attached, images_of(data))
            case e.AssistantMessage():
                calls = {call.id: call for call in data.tool_calls}
                if data.content.strip():
                    yield Section("assistant", "vamp", _closed(data.content), [])
            case e.ToolResult():
                call = calls.get(data.tool_call_id) or ToolCall(id="", name=data.tool_name, args={})
                given = _fenced(subject(call.name, call.args, call.summary)) + "\n\n"
                body = _fenced(exact(patch), "diff") if (patch := data.details.diff) else given + _fenced(data.content)
                yield Section("tool", tool_line(call, data).plain, body, images_of(data))
            case e.InterruptRequest(payload=asked):
                yield Section("note", f"Asked about {line(asked.tool)}: {line(asked.why)}", "", [])
            case e.Reminder(source="shell"):
                yield Section("tool", "A command of yours", _fenced(data.content), [])
            case _ if text := remark(data):
                first, _, rest = text.plain.strip().partition("\n")
                yield Section("note", first, _fenced(rest) if rest else "", [])


def _fenced(text: str, language: str = "") -> str:
    text = clean(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _closed(markdown: str) -> str:
    """A code block that was left open would swallow the rest of the document."""
    text = clean(markdown).strip("\n")
    return f"{text}\n{fence[0]}" if (fence := open_fence(text)) else text


def _literal(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)
