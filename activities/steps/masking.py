"""One mask for all that tools and attachments bring into a session."""

import glob
from pathlib import Path

from vamp.activities.base.results import Output
from vamp.activities.sandbox.output import WITHHELD
from vamp.activities.steps.session import Session
from vamp.activities.tools.mcp.messages import attach_resources, expand_prompt
from vamp.activities.workspace.search.attachments import attach
from vamp.protocol.parts import Attachment, Image
from vamp.settings.secrets.mask import Mask
from vamp.settings.secrets.names import is_credential_file


def asked_about(reads: list[Path]) -> list[str]:
    """The gate asks before a call reads one of these, so it is then shown as it is."""
    return [glob.escape(path.name) for path in reads if is_credential_file(path)]


def masked(output: Output, mask: Mask) -> Output:
    details = output.details.model_copy(update={"diff": output.details.diff and mask.text(output.details.diff)})
    return output.model_copy(update={"content": _explained(output.content, mask), "details": details})


async def attach_masked(session: Session, text: str, images: list[str]) -> tuple[list[Attachment], list[Image]]:
    attachments, pictures = await attach(session.workspace, text, images)
    resources, shown = await attach_resources(session.host.mcp.servers, session.workspace, text)
    attachments, pictures = attachments + resources, pictures + shown
    mask = await session.sandbox.mask() if attachments else Mask()
    return [each.model_copy(update={"content": _explained(each.content, mask)}) for each in attachments], pictures


async def expand_masked(session: Session, typed: str) -> tuple[str, list[Image]]:
    text, pictures = await expand_prompt(session.host.mcp.servers, session.workspace, typed)
    return (text if text == typed else _explained(text, await session.sandbox.mask())), pictures


def _explained(text: str, mask: Mask) -> str:
    starred = mask.text(text)
    return starred if starred.count("*") == text.count("*") or WITHHELD in text else f"{starred}\n{WITHHELD}"
