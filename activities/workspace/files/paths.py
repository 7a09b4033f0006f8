"""Which paths the file tools may use, and what the model knows of each."""

import os
from pathlib import Path

from vamp.activities.base.credentials import is_credential_file
from vamp.activities.gate.gate import is_withheld
from vamp.activities.sandbox.paths import host_path, is_protected, is_secret
from vamp.activities.steps.session import Session
from vamp.activities.tools.tool import ToolError
from vamp.activities.workspace.files.text import printable
from vamp.protocol.events import ToolResult, UserMessage


def roots(session: Session) -> list[Path]:
    return [Path(os.path.realpath(folder)) for folder in (session.options.cwd, *session.options.add_dirs)]


def is_inside(session: Session, path: Path) -> bool:
    return any(path.is_relative_to(root) for root in roots(session))


def readable(session: Session, name: str, *, follow: bool = True) -> Path:
    """The real path behind what the model wrote. Without `follow`, a symlink at its end stands for itself."""
    try:
        given = session.workspace / host_path(session, name)
        whole = follow or given.name == ".."
        path = Path(os.path.realpath(given)) if whole else Path(os.path.realpath(given.parent), given.name)
    except (ValueError, OSError, RuntimeError) as error:
        raise ToolError(f"{name!r} is not a valid path: {error}.") from None
    if not is_inside(session, path):
        raise ToolError(f"{name} leads outside the workspace. The user can add a folder with --add-dir.")
    if is_secret(session, path):
        raise ToolError(f"{name} holds credentials or vamp's own state, which no tool may use.")
    return path


def writable(session: Session, name: str, *, follow: bool = True) -> Path:
    path = readable(session, name, follow=follow)
    if is_protected(session, path) or ".git" in map(str.lower, path.parts[len(_root_of(session, path).parts) :]):
        raise ToolError(f"{name} is protected: what it holds can run outside the sandbox. Ask the user to change it.")
    return path


def is_private(session: Session, path: Path) -> bool:
    """Whether reading it is forbidden or asks first, so that no search, diff or error may quote it."""
    return is_secret(session, path) or is_credential_file(path) or is_withheld(session, path)


def shown(session: Session, path: Path) -> str:
    workspace = session.workspace.resolve()
    return printable(str(path.relative_to(workspace) if path.is_relative_to(workspace) else path))


def last_seen(session: Session, path: Path) -> str | None:
    """The stamp of the version that the model last read or wrote on this branch."""
    key = printable(str(path))
    for event in reversed(session.events):
        if isinstance(event.data, ToolResult) and key in event.data.details.seen:
            return event.data.details.seen[key]
        if isinstance(event.data, UserMessage):
            for attachment in event.data.attachments:
                if key in attachment.seen:
                    return attachment.seen[key]
    return None


def _root_of(session: Session, path: Path) -> Path:
    return next(root for root in roots(session) if path.is_relative_to(root))
