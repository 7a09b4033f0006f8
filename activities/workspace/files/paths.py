"""Which paths the file tools may use, and what the model knows of each."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vamp.activities.base.results import ToolError
from vamp.activities.base.site import Site
from vamp.activities.gate.gate import is_withheld
from vamp.activities.gate.permissions import Permissions
from vamp.activities.sandbox.layout import temp_folder
from vamp.activities.sandbox.paths import HOW_TO_SHOW, host_path, is_protected, is_secret
from vamp.activities.workspace.files.text import printable
from vamp.protocol.events import Event, ToolResult, UserMessage
from vamp.settings.secrets.names import is_credential_file


@dataclass(frozen=True)
class Workspace:
    """The folders that a session works in, for the length of one step."""

    site: Site
    rules: Callable[[], Permissions]  # read when needed: a mistake in them must not keep a turn from ending
    events: Sequence[Event]
    notice: Callable[[str], None]
    seen_at: Callable[[Path, Path], Path | None]  # what commands find at a path outside, as given and resolved

    @cached_property
    def roots(self) -> list[Path]:
        return [Path(os.path.realpath(folder)) for folder in self.site.folders]

    @property
    def root(self) -> Path:
        return self.roots[0]

    def root_of(self, path: Path) -> Path:
        if not (root := next((root for root in self.roots if path.is_relative_to(root)), None)):
            raise ToolError(f"{path} is outside the workspace. The user can add a folder with --add-dir.")
        return root

    def is_inside(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.roots))

    def readable(self, name: str, *, follow: bool = True) -> Path:
        """The real path behind what the model wrote. Without `follow`, a symlink at its end stands for itself."""
        given, path = self._located(name, follow)
        if self.is_inside(path):
            return path
        if not (seen := self.seen_at(Path(os.path.normpath(given)), path)):
            raise ToolError(f"{name} leads outside the workspace, and is hidden in whole or part. {HOW_TO_SHOW}")
        return seen

    def inside(self, name: str, *, follow: bool = True) -> Path:
        """As `readable`, for what works only in the session's own folders."""
        if not self.is_inside(path := self._located(name, follow)[1]):
            raise ToolError(f"{name} leads outside the workspace. The user can add a folder with --add-dir.")
        return path

    def _located(self, name: str, follow: bool) -> tuple[Path, Path]:
        try:
            given = host_path(self.site, re.sub(r"^\$(TMPDIR|\{TMPDIR\})(?=/|$)", str(temp_folder(self.site)), name))
            whole = follow or given.name == ".."
            path = Path(os.path.realpath(given)) if whole else Path(os.path.realpath(given.parent), given.name)
        except (ValueError, OSError, RuntimeError) as error:
            raise ToolError(f"{name!r} is not a valid path: {error}.") from None
        if is_secret(self.site, path):
            raise ToolError(f"{name} holds credentials or vamp's own state, which no tool may use.")
        return given, path

    def writable(self, name: str, *, follow: bool = True) -> Path:
        path = self.inside(name, follow=follow)
        if is_protected(self.site, path) or ".git" in map(str.lower, path.relative_to(self.root_of(path)).parts):
            raise ToolError(
                f"{name} is protected: what it holds can run outside the sandbox. Ask the user to change it."
            )
        return path

    def is_private(self, path: Path) -> bool:
        """Whether reading it is forbidden or asks first, so that no search, diff or error may quote it."""
        hidden = is_secret(self.site, path) or is_credential_file(path)
        return hidden or is_withheld(self._rules, path, self.site.workspace)

    def shown(self, path: Path) -> str:
        return printable(str(path.relative_to(self.root) if path.is_relative_to(self.root) else path))

    def last_seen(self, path: Path) -> str | None:
        """The stamp of the version that the model last read or wrote on this branch."""
        key = printable(str(path))
        for event in reversed(self.events):
            if isinstance(event.data, ToolResult) and key in event.data.details.seen:
                return event.data.details.seen[key]
            if isinstance(event.data, UserMessage):
                for attachment in event.data.attachments:
                    if key in attachment.seen:
                        return attachment.seen[key]
        return None

    @cached_property
    def _rules(self) -> Permissions:
        return self.rules()
