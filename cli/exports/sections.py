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
from vamp.protocol import events as e
from vamp.protocol.parts import Image, ToolCall
from vamp.protocol.tree import Tree
from vamp.protocol.views import summary_of


class Section(NamedTuple):
    kind: str  # `user`, `assistant`, `tool` or `note`
    title: str  # plain text
    body: str  # markdown
    images: list[Image]
    typed: str = ""  # the user's own words, which are not markdown


def heading(tree: Tree) -> tuple[str, str]:
    summary = summary_of(tree)
    facts = [f"Session {summary['id']}", f"{tree.events[0].timestamp:%Y-%m-%d}", tree.start.model, usage(tree.spent)]
    return line(summary["preview"]) or "vamp session", " · ".join(map(line, facts))


def sections(tree: Tree) -> Iterator[Section]:
    calls: dict[str, ToolCall] = {}
    for event in tree.path():
        match data := event.data:
            case e.UserMessage():
                attached = "\n\n".join(f"*Attached: {literal(line(each.path))}*" for each in data.attachments)
                yield Section("user", "You", attached, images_of(data), clean(data.content).strip("\n"))
            case e.AssistantMessage():
                calls = {call.id: call for call in data.tool_calls}
                if data.content.strip():
                    yield Section("assistant", "vamp", _closed(data.content), [])
            case e.ToolResult():
                call = calls.get(data.tool_call_id) or ToolCall(id="", name=data.tool_name, args={})
                given = fenced(subject(call.name, call.args, call.summary)) + "\n\n"
                body = fenced(exact(patch), "diff") if (patch := data.details.diff) else given + fenced(data.content)
                yield Section("tool", tool_line(call, data).plain, body, images_of(data))
            case e.InterruptRequest(payload=asked):
                yield Section("note", f"Asked about {line(asked.tool)}: {line(asked.why)}", "", [])
            case e.Reminder(source="shell"):
                yield Section("tool", "A command of yours", fenced(data.content), [])
            case _ if text := remark(data):
                first, _, rest = text.plain.strip().partition("\n")
                yield Section("note", first, fenced(rest) if rest else "", [])


def fenced(text: str, language: str = "") -> str:
    text = clean(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _closed(markdown: str) -> str:
    """A code block that was left open would swallow the rest of the document."""
    text = clean(markdown).strip("\n")
    return f"{text}\n{fence[0]}" if (fence := open_fence(text)) else text


def literal(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
