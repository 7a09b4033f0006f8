"""A server's result, as the model gets it."""

import base64
import io
import json

import mcp_types as types

from vamp.activities.base.results import Output
from vamp.activities.workspace.files.images import store_image
from vamp.protocol.parts import Details, Image
from vamp.records.blobs import Blobs
from vamp.settings.mcp.config import Expanded

MOST_IMAGES = 10


def to_output(result: types.CallToolResult, tool: str, blobs: Blobs, settings: Expanded) -> Output:
    images: list[Image] = []

    def image(data: str) -> str:
        if len(images) == MOST_IMAGES:
            return f"[An image is left out: a result holds at most {MOST_IMAGES}.]"
        try:
            images.append(store_image(blobs, f"{tool} {len(images) + 1}", io.BytesIO(base64.b64decode(data))))
        except (OSError, ValueError) as error:
            return f"[An image is left out. {error}.]"
        return f"[Image {len(images)}]"

    def text(block: types.ContentBlock) -> str:
        match block:
            case types.TextContent():
                return block.text
            case types.ImageContent():
                return image(block.data)
            case types.ResourceLink():
                return f"[Link: {block.name} {block.uri}] {block.description or ''}".strip()
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                return f"[{resource.uri}]\n{resource.text}"
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                pictured = (blob.mime_type or "").startswith("image/")
                return (
                    image(blob.blob) if pictured else f"[{blob.uri} is left out: it is {blob.mime_type or 'binary'}.]"
                )
        return f"[Content of type {block.type} is left out.]"

    parts = list(map(text, result.content))
    # A text block is meant to say the same as the structured result.
    if result.structured_content is not None and not any(block.type == "text" for block in result.content):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    content = settings.hide("\n".join(parts)) or "(no output)"
    return Output(content=content, failed=result.is_error, details=Details(images=images))
