"""What the user attaches to a message: `@path` mentions and images."""

import asyncio
import os
import re
from pathlib import Path

from vamp.activities.sandbox.paths import is_secret
from vamp.activities.steps.session import Session
from vamp.activities.tools.tool import ToolError
from vamp.activities.workspace.files.disk import explained, open_file
from vamp.activities.workspace.files.images import is_image, store_image
from vamp.activities.workspace.files.listing import list_folder
from vamp.activities.workspace.files.paths import is_private, readable, shown
from vamp.activities.workspace.files.reading import PAGE, read_page
from vamp.activities.workspace.files.text import printable
from vamp.protocol.parts import Attachment, Image

MENTION = re.compile(r"""(?<![^\s(\[])@(?:"([^"\n]+)"|((?:\\ |\S)+))""")
MOST_WORDS = 1000  # a pasted log can hold very many
MOST_ATTACHED = 20
MOST_TEXT = 4 * PAGE  # characters, of all files together
LEAST_ROOM = 1000


async def attach(session: Session, text: str, images: list[str]) -> tuple[list[Attachment], list[Image]]:
    """Never fails: of what cannot be attached, the user and the model are both told why."""
    mentioned = await asyncio.to_thread(_mentioned, session, text)
    wanted = dict.fromkeys(mentioned, False) | dict.fromkeys((_locate(session, name) for name in images), True)
    attachments: list[Attachment] = []
    pictures: list[Image] = []
    for index, (path, as_image) in enumerate(wanted.items()):
        name, room = shown(session, path), MOST_TEXT - sum(len(each.content) for each in attachments)
        try:
            if index >= MOST_ATTACHED:
                raise ToolError(f"A message takes {MOST_ATTACHED} attachments at most.")
            if as_image or (is_image(path) and not os.path.isdir(path)):
                pictures.append(await asyncio.to_thread(_image, session, path))
            else:
                attachments.append(await _text(session, path, max(min(room, PAGE), LEAST_ROOM)))
        except ToolError as error:
            session.notice(f"Did not attach {name}. {error}")
            attachments.append(Attachment(path=name, content=f"[Not attached. {error}]"))
    return attachments, pictures


def _mentioned(session: Session, text: str) -> list[Path]:
    paths = []
    for quoted, bare in list(dict.fromkeys(MENTION.findall(text)))[:MOST_WORDS]:
        word = quoted or bare.replace("\\ ", " ")
        spellings = (_locate(session, each) for each in (word, word.rstrip(".,;:!?)]'\"")) if each and "\0" not in each)
        if path := next(filter(os.path.exists, spellings), None):
            paths.append(path)
    return paths


def _locate(session: Session, name: str) -> Path:
    if name.startswith("~/") and "HOME" in session.env:
        name = session.env["HOME"] + name[1:]
    return Path(os.path.realpath(session.workspace / printable(name).replace("\0", "")))


def _image(session: Session, path: Path) -> Image:
    if is_secret(session, path):
        raise ToolError("It is among credentials or vamp's own state.")
    with explained(shown(session, path)), open_file(path) as file:
        return store_image(session.blobs, shown(session, path), file)


async def _text(session: Session, path: Path, room: int) -> Attachment:
    path = readable(session, str(path))
    if path.is_dir():
        output = await list_folder(session, path, depth=2)
    elif is_private(session, path):  # the mention may be part of a pasted text
        raise ToolError("It may hold credentials, or a rule covers it: only read_file can ask to read it.")
    else:
        output = await asyncio.to_thread(read_page, session, path, room=room)
    return Attachment(path=shown(session, path), content=output.content, seen=output.details.seen)
