"""The protocol's content blocks, to and from vamp's text, images and diffs."""

import base64
import binascii
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema

from vamp.cli.render.text import clean
from vamp.protocol.errors import UsageError


def read_prompt(blocks: list[Any], folder: str) -> tuple[str, str, list[str]]:
    """The message, the context that came with it, and its images as files in `folder`."""
    words, context, images = [], [], list[str]()
    for block in blocks:
        match block:
            case schema.TextContentBlock(text=text):
                words.append(text)
            case schema.ResourceContentBlock(uri=uri):
                words.append(f'@"{_name(uri)}"' if uri.startswith("file:") else uri)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text)):
                words.append(_name(uri))
                context.append(f"{unquote(uri)}, as the editor has it:\n{fenced(text)}")
            case (
                schema.ImageContentBlock(data=data, mime_type=kind)
                | schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents(blob=data, mime_type=kind))
            ) if (kind or "").startswith("image/"):
                images.append(_save(data, Path(folder, f"image-{len(images) + 1}")))
            case _:
                raise UsageError("A message can hold text, text files and images, and no other kind of content.")
    return " ".join(filter(None, (word.strip(" ") for word in words))), "\n\n".join(context), images


def _name(uri: str) -> str:
    return unquote(urlsplit(uri).path) if uri.startswith("file:") else uri


def _save(data: str, file: Path) -> str:
    try:
        file.write_bytes(base64.b64decode(data))
    except binascii.Error, ValueError:
        raise UsageError("An image in the message is not valid base64.") from None
    return str(file)


def fenced(text: str) -> str:
    """Editors show Markdown. No text can close this fence."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text.removesuffix(chr(10))}\n{fence}"


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=clean(text))


def text_content(text: str, *, verbatim: bool = False) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=text_block(fenced(clean(text)) if verbatim else text))


def diff_content(patch: str, args: dict[str, Any], cwd: str) -> list[Any]:
    """One file's unified diff as the protocol wants it: the old and the new text of each hunk."""
    if not isinstance(path := args.get("path"), str):
        return []
    header, *hunks = re.split(r"^@@ .*\n", patch, flags=re.MULTILINE)
    return [
        schema.FileEditToolCallContent(
            path=os.path.join(cwd, path),
            old_text=None if header.startswith("--- /dev/null") else _side(hunk, "-"),
            new_text=_side(hunk, "+"),
        )
        for hunk in hunks
    ]


def _side(hunk: str, sign: str) -> str:
    lines = re.findall(r"^(.)(.*)\n(\\ .*\n)?", hunk, flags=re.MULTILINE)
    return "".join(text + ("" if unended else "\n") for mark, text, unended in lines if mark in (" ", sign))
