"""The user's repository, as the git tools find it."""

import asyncio
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.commands import Sandbox
from vamp.activities.sandbox.repository import git_folder
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import Git, joined, literal, user_git
from vamp.protocol.errors import VampError
from vamp.settings.repository import git_dir, git_entry

# What decides the bytes and the author of a commit. The sandbox may have no copy of the user's settings.
_CARRIED = re.compile(r"user\.(name|email)|filter\..*|core\.(autocrlf|eol)")
_GITLINK = re.compile(rb"\x00160000 \w+ \d\t([^\0]+)")
_FOLDERS = {"rebase-apply/applying": "am", "rebase-apply": "rebase", "rebase-merge": "rebase"}
_HEADS = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


@dataclass(frozen=True)
class Head:
    commit: str | None  # None on a branch that has none yet
    under_way: list[str]  # the git commands that have stopped half-way

    @property
    def takes_all(self) -> bool:
        """Whether the next commit concludes something, and so must hold all that is staged."""
        return any(name in self.under_way for name in _HEADS.values())


@dataclass(frozen=True)
class Repository:
    workspace: Workspace
    sandbox: Sandbox
    git: Git
    data: Path
    config: dict[str, str]

    @classmethod
    async def of(cls, workspace: Workspace, sandbox: Sandbox, *paths: Path) -> Repository:
        """The innermost that holds all the paths, which may be a submodule. By default, the workspace's."""
        if outside := next((path for path in paths if not workspace.is_inside(path)), None):
            raise ToolError(f"{outside} is not in the workspace.")
        folders = [path if path == workspace.root else path.parent for path in paths] or [workspace.root]
        entries = {git_entry(folder) for folder in folders}
        if len(entries) > 1:
            raise ToolError("These paths are in different repositories. Make one call for each.")
        try:
            git = await user_git(folders[0], workspace.site.env)
            config = _settings(await replace(git, settings={}).names("config", "-z", "--list"))
        except VampError as error:
            raise ToolError(str(error)) from None
        if not (data := git_dir(git.root / ".git")) or not data.is_dir():
            raise ToolError(f"{git.root}/.git leads to no repository. If it was moved, run `git worktree repair`.")
        if not _belongs(workspace, git.root / ".git", data.resolve()):
            raise ToolError(f"{git.root}/.git leads to {data}, another checkout's data. The user can --add-dir it.")
        if not (data / "commondir").exists():  # a linked worktree takes neither setting from its repository
            if config.get("core.bare") == "true":
                raise ToolError(f"{git.root} is a bare repository. Work in one of its worktrees.")
            if (tree := (data / config.get("core.worktree", git.root)).resolve()) != git.root:
                raise ToolError(f"This repository keeps its files in {tree} (core.worktree). Use git in a command.")
        return cls(workspace, sandbox, git, data, config)

    @property
    def root(self) -> Path:
        return self.git.root

    @property
    def carried(self) -> dict[str, str]:
        return {key: value for key, value in self.config.items() if _CARRIED.fullmatch(key)}

    async def head(self) -> Head:
        asked = "".join(f"{name}\n" for name in ("HEAD", *_HEADS)).encode()
        lines = (await self.git.line("cat-file", "--batch-check=%(objectname)", input=asked)).split("\n")
        commit, *others = (None if " " in line else line for line in lines)
        under_way = [name for folder, name in _FOLDERS.items() if (self.data / folder).exists()][:1]
        under_way += [name for name, found in zip(_HEADS.values(), others, strict=True) if found]
        return Head(commit, under_way + ["bisect"] * (self.data / "BISECT_LOG").exists())

    async def attribute(self, name: str, paths: list[Path]) -> dict[Path, str]:
        """Of those paths that have it."""
        if not paths:
            return {}
        names = joined(str(path.relative_to(self.root)) for path in paths)
        values = (await self.git.names("check-attr", "-z", "--stdin", name, input=names))[2::3]
        return {path: value for path, value in zip(paths, values, strict=True) if value != "unspecified"}

    async def filtered(self, paths: list[Path]) -> list[Path]:
        """Those that git compares through a program."""
        drivers = {key[7:].rpartition(".")[0] for key in self.config if key.startswith("filter.")}
        found = await self.attribute("filter", paths) if drivers else {}
        return [path for path, driver in found.items() if driver in drivers]

    async def with_filters(self) -> Git:
        """In a sandbox where the workspace is read-only. Raises `VampError` if there is none."""
        words, env = await self.sandbox.confine([self.git.program, "-C", self.root])
        scratch = {"lfs.storage": f"{env.get('TMPDIR', '/tmp')}/vamp-lfs"}  # LFS keeps a copy of all that it compares
        own = {"GIT_DIR": str(self.data), "GIT_WORK_TREE": str(self.root)}
        return replace(self.git, confined=tuple(words), env=env | own, settings=self.carried | scratch)

    async def submodules(self, *within: Path) -> dict[Path, str]:
        """Those that are checked out, each with what the settings say to ignore in it."""
        sparse = ["--sparse"] * (self.config.get("index.sparse") == "true")
        listed = b"\0" + await self.git("ls-files", "-z", "--stage", *sparse, "--", *map(literal, within))
        paths = [self.root / os.fsdecode(name) for name in await asyncio.to_thread(_GITLINK.findall, listed)]
        if not (paths := [path for path in paths if path.resolve() == path and (path / ".git").exists()]):
            return {}
        declared = await self.git.names("config", "-z", "--list", "--no-includes", "-f", ".gitmodules", ok=(0, 128))
        config = _settings(declared) | self.config
        names = {self.root / value: key[:-5] for key, value in config.items() if key.endswith(".path")}
        usual = config.get("diff.ignoresubmodules", "none")
        return {path: config.get(f"{names.get(path)}.ignore", usual) for path in paths}


def _belongs(workspace: Workspace, entry: Path, data: Path) -> bool:
    """A command can write a `.git`, and so have git, out here, show a repository that the sandbox hides."""
    outer = git_folder(top) if (top := git_entry(workspace.root)) else None
    linked_apart = entry.is_symlink() and ".git" not in data.parts
    return bool(
        git_folder(entry) or workspace.is_inside(data) or linked_apart or (outer and data.is_relative_to(outer))
    )


def _settings(entries: list[str]) -> dict[str, str]:
    return {key: value if given else "true" for key, given, value in (entry.partition("\n") for entry in entries)}
