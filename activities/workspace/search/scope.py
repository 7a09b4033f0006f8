"""Which files a search looks at: all that nothing ignores, all that git tracks, and all in a place named outright."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from vamp.activities.sandbox.paths import is_secret
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.ripgrep import list_files, ripgrep
from vamp.activities.workspace.git.calls import literal, user_git
from vamp.activities.workspace.search.ignoring import ignored_among, matcher
from vamp.protocol.errors import VampError
from vamp.settings.repository import git_entry

MOST_NAMED = 8
NAMES_A_RUN = 1000
_FOLDERS = re.compile(r"[^*?[{!]*/")  # those that a glob spells out


@dataclass(frozen=True)
class Scope:
    workspace: Workspace
    target: Path
    folder: Path  # names are relative to it
    options: list[str]
    wanted: Callable[[str], bool]
    everything: bool

    @classmethod
    def of(cls, workspace: Workspace, target: Path, pattern: str | None = None, *, ignored: bool = False) -> Scope:
        folder = target if target.is_dir() else target.parent
        pattern = (pattern or "").removeprefix("./")
        # The model may write the pattern from the workspace or from the folder.
        inner = pattern.removeprefix(f"{workspace.shown(folder)}/")
        named = Path(os.path.normpath(folder / match[0].lstrip("/"))) if (match := _FOLDERS.match(inner)) else folder
        everything = ignored or bool(ignored_among([named], named.parent, _top(workspace, folder)))
        options = ["--no-ignore"] * everything
        if not pattern:
            return cls(workspace, target, folder, options, lambda _: True, everything)
        if pattern.startswith("!"):
            unwanted = matcher(pattern[1:])
            return cls(
                workspace, target, folder, [*options, f"--glob={pattern}"], lambda n: not unwanted(n), everything
            )
        # Only for speed. `--glob` would override the ignore files.
        if (name := pattern.rpartition("/")[2]).startswith("*.") and not {":", "}"} & set(pattern.rstrip("}")):
            options += [f"--type-add=wanted:{name}", "--type=wanted"]
        return cls(workspace, target, folder, options, matcher(pattern, inner), everything)

    async def files(self) -> list[str]:
        listed, tracked = await asyncio.gather(list_files(self.workspace, self.folder, *self.options), self._tracked())
        return await asyncio.to_thread(lambda: list(filter(self.wanted, {*listed, *tracked})))

    async def search(self, *options: str, end: bytes) -> AsyncGenerator[list[bytes]]:
        """ripgrep's records. Some may come twice, or be of files that are not wanted."""
        tracked = asyncio.ensure_future(self._tracked())
        try:
            async with aclosing(ripgrep(self.workspace, self.target, *self.options, *options, end=end)) as batches:
                async for batch in batches:
                    yield batch
            for names in batched(filter(self.wanted, await tracked), NAMES_A_RUN, strict=False):
                async with aclosing(ripgrep(self.workspace, self.folder, *options, end=end, only=names)) as batches:
                    async for batch in batches:
                        yield batch
        finally:
            tracked.cancel()

    def skipped(self) -> str:
        """For an empty result."""
        if self.everything or self.target != self.folder:
            return ""
        with suppress(OSError):
            near = [each for each in sorted(self.folder.iterdir())[:NAMES_A_RUN] if each.name != ".git"]
            found = ignored_among(near, self.folder, _top(self.workspace, self.folder))
            names = [self.workspace.shown(each) + "/" * each.is_dir() for each in found[:MOST_NAMED]]
            return f"ignored files{f', such as {", ".join(names)}' * bool(names)}"
        return "ignored files"

    async def _tracked(self) -> list[str]:
        """The files that git tracks although they are ignored."""
        if self.everything or self.target != self.folder:
            return []
        try:
            git = await user_git(self.folder, self.workspace.site.env)
            names = await git.names("ls-files", "-z", "-c", "-i", "--exclude-standard", "--", literal(self.folder))
        except VampError:  # then nothing is tracked that git could tell of
            return []

        def usable(path: Path) -> bool:
            return path.is_file() and path.resolve() == path and not is_secret(self.workspace.site, path)

        paths = await asyncio.to_thread(lambda: list(filter(usable, (git.root / name for name in names))))
        return [str(path.relative_to(self.folder)) for path in paths]


def _top(workspace: Workspace, folder: Path) -> Path:
    """The highest folder whose ignore files count."""
    root = workspace.root_of(folder) if workspace.is_inside(folder) else folder
    return entry.parent if (entry := git_entry(root)) else root
