"""What the user attaches to a message: `@path` mentions and images."""

import asyncio
import os
import re
from pathlib import Path

from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.paths import is_secret
from vamp.activities.workspace.files.disk import explained, open_file
from vamp.activities.workspace.files.images import Shown, is_image, store_images
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.reading import PAGE, read_page
from vamp.activities.workspace.files.text import printable
from vamp.activities.workspace.search.listing import list_folder
from vamp.protocol.parts import Attachment, Image

MENTION = re.compile(r"""(?<![^\s(\[])@(?:"([^"\n]+)"|((?:\\ |\S)+))""")
MOST_WORDS = 1000  # a pasted log can hold very many
MOST_ATTACHED = 20
MOST_TEXT = 4 * PAGE  # characters, of all files together
LEAST_ROOM = 1000


async def attach(workspace: Workspace, text: str, images: list[str]) -> tuple[list[Attachment], list[Image]]:
    """Never fails: of what cannot be attached, the user and the model are both told why."""
    mentioned = await asyncio.to_thread(_mentioned, workspace, text)
    wanted = dict.fromkeys(mentioned, False) | dict.fromkeys((_locate(workspace, name) for name in images), True)
    attachments: list[Attachment] = []
    pictures: list[Image] = []
    for index, (path, as_image) in enumerate(wanted.items()):
        name, room = workspace.shown(path), MOST_TEXT - sum(len(each.content) for each in attachments)
        try:
            if index >= MOST_ATTACHED:
                raise ToolError(f"A message takes {MOST_ATTACHED} attachments at most.")
            if as_image or (is_image(path) and not os.path.isdir(path)):
                shown = await asyncio.to_thread(_image, workspace, path)
                pictures += shown.images
                if shown.next:
                    attachments.append(Attachment(path=name, content=f"[Only part of this image{shown.remark}]"))
            else:
                attachments.append(await _text(workspace, path, max(min(room, PAGE), LEAST_ROOM)))
        except ToolError as error:
            workspace.notice(f"Did not attach {name}. {error}")
            attachments.append(Attachment(path=name, content=f"[Not attached. {error}]"))
    return attachments, pictures


def _mentioned(workspace: Workspace, text: str) -> list[Path]:
    paths = []
    for quoted, bare in list(dict.fromkeys(MENTION.findall(text)))[:MOST_WORDS]:
        word = quoted or bare.replace("\\ ", " ")
        spellings = (
            _locate(workspace, each) for each in (word, word.rstrip(".,;:!?)]'\"")) if each and "\0" not in each
        )
        if path := next(filter(os.path.exists, spellings), None):
            paths.append(path)
    return paths


def _locate(workspace: Workspace, name: str) -> Path:
    if name.startswith("~/") and "HOME" in workspace.site.env:
        name = workspace.site.env["HOME"] + name[1:]
    return Path(os.path.realpath(workspace.site.workspace / printable(name).replace("\0", "")))


def _image(workspace: Workspace, path: Path) -> Shown:
    if is_secret(workspace.site, path):
        raise ToolError("It is among credentials or vamp's own state.")
    with explained(workspace.shown(path)), open_file(path) as file:
        return store_images(workspace.site.blobs, workspace.shown(path), file)


async def _text(workspace: Workspace, path: Path, room: int) -> Attachment:
    path = workspace.readable(str(path))
    if path.is_dir():
        output = await list_folder(workspace, path, depth=2)
    elif workspace.is_private(path):  # the mention may be part of a pasted text
        raise ToolError("It may hold credentials, or a rule covers it: only read_file can ask to read it.")
    else:
        output = await asyncio.to_thread(read_page, workspace, path, room=room)
    return Attachment(path=workspace.shown(path), content=output.content, seen=output.details.seen)
