"""Asks a server for its prompts and resources."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, MCPError
from mcp_types import METHOD_NOT_FOUND

from vamp.protocol.offers import Offer
from vamp.settings.mcp.config import handle_of

MOST_LISTED = 2000  # of each kind
LONGEST_HELP = 200


async def offers_of(client: Client, server: str) -> list[Offer]:
    able, offers = client.server_capabilities, list[Offer]()

    def offer(listed: Any, target: str) -> Offer:
        name, help = f"{handle_of(server)}:{target}", (listed.description or listed.title or listed.name)[:LONGEST_HELP]
        return Offer(kind="resource", name=name, target=target, help=help, arguments={})

    if able.prompts:
        for prompt in await _all(client.list_prompts, "prompts"):
            arguments = {each.name: bool(each.required) for each in prompt.arguments or []}
            typed = offer(prompt, handle_of(prompt.name))
            offers.append(typed | {"kind": "prompt", "target": prompt.name, "arguments": arguments})
    if able.resources:
        offers += [offer(each, each.uri) for each in await _all(client.list_resources, "resources")]
        templates = await _all(client.list_resource_templates, "resource_templates")
        offers += [offer(each, each.uri_template.partition("{")[0]) for each in templates]  # the user types the rest
    return offers


async def _all(page_of: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    listed, cursor = list[Any](), None
    try:
        for _ in range(MOST_LISTED):
            page = await page_of(cursor=cursor)
            listed += getattr(page, field)
            if not (cursor := page.next_cursor) or len(listed) >= MOST_LISTED:
                break
    except MCPError as error:
        if error.code != METHOD_NOT_FOUND:
            raise
    return listed[:MOST_LISTED]
