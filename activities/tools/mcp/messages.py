"""Brings servers' prompts and resources into what the user has typed."""

import asyncio
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from vamp.activities.base.results import ToolError
from vamp.activities.tools.mcp.catalog import server_of
from vamp.activities.tools.mcp.servers import Server, Servers
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.search.attachments import MENTION, MOST_ATTACHED, MOST_TEXT
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.offers import Offer, usage_of
from vamp.protocol.parts import Attachment, Image
from vamp.settings.mcp.config import enabled_servers
from vamp.settings.mistakes import printable, suggestion

if TYPE_CHECKING:
    from vamp.activities.tools.mcp.results import Block

_PROMPT = re.compile(r"/(([\w.-]+):[\w:.-]*)(?:\s+(.*))?", re.DOTALL)
_WORD = re.compile(r"""(?:(?P<name>[\w.-]+)=)?(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>\S+))(?:\s+|\Z)""")


async def expand_prompt(servers: Servers, workspace: Workspace, text: str) -> tuple[str, list[Image]]:
    """`/server:prompt arguments` becomes the server's text. Any other stays as it is."""
    site, typed = workspace.site, _PROMPT.fullmatch(text.strip())
    if not (typed and (entry := enabled_servers(site.home, site.project).get(typed[2]))):
        return text, []
    server = server_of(servers, site, entry)
    try:
        prompts = {offer["name"].lower(): offer for offer in await server.offers() if offer["kind"] == "prompt"}
        if not (prompt := prompts.get(typed[1].lower())):
            raise UsageError(printable(f"There is no prompt /{typed[1]}. {suggestion(typed[1], list(prompts))}"))
        arguments = arguments_for(prompt, typed[3] or "")
        result = await server.ask(lambda client: client.get_prompt(prompt["target"], arguments))
    except ToolError as error:
        raise VampError(printable(f"Could not get /{typed[1]}. {error}")) from None
    content, images = await _rendered(workspace, server, typed[1], (each.content for each in result.messages))
    if not content.strip():
        raise VampError(f"The prompt /{typed[1]} is empty.")
    return content, images


def arguments_for(prompt: Offer, typed: str) -> dict[str, str]:
    """By `name=value`, or in order. The last one takes all the words that are left."""
    names, found = prompt["arguments"], list(_WORD.finditer(typed.strip()))
    named = {word["name"]: _value(word) for word in found if word["name"] in names}
    free, loose = [name for name in names if name not in named], [word for word in found if word["name"] not in names]
    words = [word[0].rstrip() if word["name"] else _value(word) for word in loose]
    if len(words) > len(free) > 0:
        words[len(free) - 1 :] = ["".join(word[0] for word in loose[len(free) - 1 :]).rstrip()]
    given = named | dict(zip(free, words, strict=False))
    if len(words) > len(free) or any(required and name not in given for name, required in names.items()):
        raise UsageError(printable(f"The form is: /{prompt['name']} {usage_of(prompt)}".strip()))
    return given


def _value(word: re.Match[str]) -> str:
    return word["double"] or word["single"] or word["bare"] or ""


async def attach_resources(servers: Servers, workspace: Workspace, text: str) -> tuple[list[Attachment], list[Image]]:
    """Each `@server:uri`. Never fails: of what cannot be attached, the user and the model are both told why."""
    words = (quoted or _bare(word) for quoted, word in MENTION.findall(text))
    if not (names := [name for name in dict.fromkeys(words) if all(name.partition(":"))]):
        return [], []
    entries = enabled_servers(workspace.site.home, workspace.site.project)
    names = [name for name in names if name.partition(":")[0] in entries]

    async def read(index: int, name: str) -> tuple[str, list[Image]]:
        handle, _, uri = name.partition(":")
        try:
            if index >= MOST_ATTACHED:
                raise ToolError(f"A message takes {MOST_ATTACHED} resources at most.")
            server = server_of(servers, workspace.site, entries[handle])
            result = await server.ask(lambda client: client.read_resource(uri))
            return await _rendered(workspace, server, name, result.contents, min(len(names), MOST_ATTACHED))
        except (ToolError, UsageError) as error:
            workspace.notice(printable(f"Did not attach {name}. {error}"))
            return f"[Not attached. {error}]", []

    found = await asyncio.gather(*(read(*each) for each in enumerate(names)))
    attachments = [Attachment(path=name, content=content) for name, (content, _) in zip(names, found, strict=True)]
    return attachments, [image for _, images in found for image in images]


def _bare(word: str) -> str:
    return word.replace("\\ ", " ").rstrip(".,;:!?)]'\"")


async def _rendered(
    workspace: Workspace, server: Server, name: str, blocks: Iterable[Block], among: int = 1
) -> tuple[str, list[Image]]:
    from vamp.activities.tools.mcp.results import rendered

    text, images = await asyncio.to_thread(rendered, blocks, name, workspace.site.blobs, server.launch.settings)
    if len(text) > (room := MOST_TEXT // among):
        workspace.notice(printable(f"Only the first {room:,} of the {len(text):,} characters of {name} are sent."))
        text = f"{text[:room]}\n[{len(text) - room:,} more characters left out]"
    return text.encode(errors="replace").decode(), images
