"""A whole session in one file: its events, then a `blob` line for each image that they refer to."""

import base64
import json
from collections.abc import Callable, Iterator
from functools import partial

from vamp.cli.output import tell
from vamp.client.stored import Stored
from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.parts import Image
from vamp.settings.home import Home

BLOB = "blob"


def as_jsonl(home: Home, session: str) -> str:
    events = Stored(home, tell).tree(session).events
    lines = [event.model_dump(mode="json") for event in events]
    # With no `seq` or `branch`, a blob's line has no place in the tree, and readers of events pass over it.
    envelope = events[0].model_dump(mode="json", exclude={"seq", "branch", "data"}) | {"type": BLOB}
    images = {image.blob: image for event in events for image in images_of(event.data)}
    for image, content in encoded(partial(Stored(home).blob, session), list(images.values())):
        lines.append(envelope | {"uuid": stable_id(BLOB, image.blob), "data": {"hash": image.blob, "base64": content}})
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in lines)


def images_of(data: e.Data) -> list[Image]:
    if isinstance(data, e.ToolResult):
        return data.details.images
    return data.images if isinstance(data, e.UserMessage) else []


def encoded(blobs: Callable[[str], bytes], images: list[Image]) -> Iterator[tuple[Image, str]]:
    for image in images:
        try:
            yield image, base64.b64encode(blobs(image.blob)).decode()
        except FileNotFoundError:
            tell(f"The image {image.name} is no longer stored, and is left out.")
