"""What a server sends, as the model gets it."""

import base64
import io
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import mcp_types as types

from vamp.activities.base.results import Output
from vamp.activities.workspace.files.images import store_images
from vamp.protocol.parts import Details, Image
from vamp.records.blobs import Blobs
from vamp.settings.mcp.config import Expanded

MOST_IMAGES = 10

Block = types.ContentBlock | types.TextResourceContents | types.BlobResourceContents


def to_output(result: types.CallToolResult, tool: str, blobs: Blobs, settings: Expanded) -> Output:
    blocks, data = list(result.content), result.structured_content
    if data is not None and not _is_told(data, result.content):
        blocks.append(types.TextContent(text=json.dumps(data, ensure_ascii=False)))
    text, images = rendered(blocks, tool, blobs, settings)
    return Output(content=text or "(no output)", failed=result.is_error, details=Details(images=images))


def rendered(blocks: Iterable[Block], source: str, blobs: Blobs, settings: Expanded) -> tuple[str, list[Image]]:
    images: list[Image] = []

    def image(data: str) -> str:
        if len(images) >= MOST_IMAGES:
            return f"[An image is left out: a result holds at most {MOST_IMAGES}.]"
        try:
            shown = store_images(blobs, f"{source} {len(images) + 1}", io.BytesIO(base64.b64decode(data)))
        except (OSError, ValueError) as error:
            return f"[An image is left out. {error}.]"
        images.extend(shown.images)
        return f"[Image {len(images) - len(shown.images) + 1}{shown.remark}]"

    def text(block: Block) -> str:
        match block:
            case types.TextContent() | types.TextResourceContents():
                return block.text
            case types.ImageContent():
                return image(block.data)
            case types.ResourceLink():
                return f"[Link: {block.name} {block.uri}] {block.description or ''}".strip()
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                return f"[{resource.uri}]\n{resource.text}"
            case types.EmbeddedResource():
                return text(block.resource)
            case types.BlobResourceContents() if (block.mime_type or "").startswith("image/"):
                return image(block.blob)
            case types.BlobResourceContents():
                with suppress(ValueError):
                    if "\0" not in (decoded := base64.b64decode(block.blob).decode()):
                        return decoded
                return f"[{block.uri} is left out: it is {block.mime_type or 'binary'}.]"
        return f"[Content of type {block.type} is left out.]"

    return settings.hide("\n".join(map(text, blocks))), images


def _is_told(data: Any, blocks: list[types.ContentBlock]) -> bool:
    """Whether the blocks hold all of the data. SDKs wrap what is no object in one, under a single key."""
    texts = [block.text for block in blocks if isinstance(block, types.TextContent)]
    values = list(map(_parsed, texts))
    whole = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in blocks]
    forms = [*texts, *values, texts, values, whole]
    return data in values or any(data == {key: form} for key in ("result", "content") for form in forms if form != [])


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text
