"""Runs git outside the sandbox, so it must start no program that a repository configures."""

import os
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from vamp.activities.workspace.files.programs import host_program, running
from vamp.protocol.errors import UsageError, VampError
from vamp.settings.repository import git_entry

SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "color.ui": "false",
    "diff.autoRefreshIndex": "false",  # or `git diff` writes the index
    "submodule.recurse": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
ENV = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
FROM_USER = (
    *("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "TZ", "EMAIL"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
)
OWN_IDENTITY = {"user.name": "vamp", "user.email": "vamp@localhost"}
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/")


class GitError(VampError):
    pass


@dataclass(frozen=True)
class Git:
    program: Path
    root: Path
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)
    keep: tuple[int, ...] = ()  # descriptors that it inherits
    confined: tuple[str, ...] = ()  # the words that start it in a sandbox, where it may run filters

    async def __call__(self, *args: str | Path, input: bytes = b"", ok: Container[int | None] = (0,)) -> bytes:
        settings = {**SETTINGS, **self.settings}
        env = {"PATH": os.defpath, **ENV, **self.env, "GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        command = self.confined or (self.program,)
        async with running(*command, *args, cwd=self.root, env=env, keep=self.keep) as process:
            output, complaint = await process.communicate(input)
        if process.returncode not in ok:
            cause = " ".join(complaint.decode(errors="replace").split())[-500:]
            raise GitError(f"git {args[0]} failed: {cause or f'exit status {process.returncode}'}")
        return output

    async def line(self, *args: str | Path, input: bytes = b"", ok: Container[int | None] = (0,)) -> str:
        return os.fsdecode(await self(*args, input=input, ok=ok)).removesuffix("\n")

    async def names(self, *args: str | Path, input: bytes = b"", ok: Container[int | None] = (0,)) -> list[str]:
        """For output under `-z`."""
        return os.fsdecode(await self(*args, input=input, ok=ok)).split("\0")[:-1]

    def using(self, settings: Mapping[str, str]) -> Git:
        return replace(self, settings={**self.settings, **settings})


def joined(names: Iterable[str]) -> bytes:
    """For input under `-z`."""
    return os.fsencode("".join(f"{name}\0" for name in names))


def literal(name: str | Path, *, exclude: bool = False) -> str:
    return f":(literal{',exclude' * exclude}){name}"


async def user_git(folder: Path, env: Mapping[str, str], git_dir: Path | None = None) -> Git:
    """For the repository that holds `folder`, with its settings but none of its filters or hooks."""
    own = {key: env[key] for key in FROM_USER if key in env}
    if git_dir:
        own["GIT_DIR"] = str(git_dir)
    elif entry := git_entry(folder):
        folder = entry.parent
    else:
        raise UsageError(f"{folder} is not in a git repository. Run `git init` there first.")
    # The work tree is given, since the repository's own settings could name any folder.
    git = Git(await host_program("git", "git", [folder]), folder, own | {"GIT_WORK_TREE": str(folder)})
    off: dict[str, str] = {}
    for key in await git.names("config", "-z", "--name-only", "--get-regexp", r"^(filter|hook)\..*\.", ok=(0, 1)):
        section = key.rpartition(".")[0]
        off |= {f"{section}.{name}": "" for name in ("clean", "smudge", "process", "required", "enabled")}
    return git.using(off)


async def identity(git: Git) -> dict[str, str]:
    """The user's name and address, as far as they are set."""
    entries = await git.names("config", "-z", "--get-regexp", r"^user\.(name|email)$", ok=(0, 1))
    return {key: value for key, _, value in (entry.partition("\n") for entry in entries)}
