"""The prompts and resources of MCP servers, which a user brings into a message."""

from typing import Literal, TypedDict

from vamp.protocol.requests import Inquiry


class Offer(TypedDict):
    kind: Literal["prompt", "resource"]
    name: str  # what follows the `/` or the `@`
    target: str  # the server's own name for it
    help: str
    arguments: dict[str, bool]  # whether each is required


class ListOffers(Inquiry[list[Offer]]):
    """Starts the session's servers."""

    op = "mcp_offers"
    wait: bool = True  # for those that are still starting


def usage_of(prompt: Offer) -> str:
    return " ".join(name.upper() if required else f"[{name.upper()}]" for name, required in prompt["arguments"].items())
