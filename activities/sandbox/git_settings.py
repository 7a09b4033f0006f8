"""Saves those of a command's changes to git's settings that cannot make git run a program. git.sh notes them."""

import asyncio
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from contextlib import suppress
from itertools import batched
from pathlib import Path

from vamp.activities.sandbox.layout import Layout, scratch_root
from vamp.activities.sandbox.local import SYSTEM_PATH
from vamp.activities.sandbox.paths import follow, host_path, within
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.spool import Ticket
from vamp.settings.programs.install import find_program

MOST_BYTES = 4 << 20
# grep -E reads this too.
_HARMLESS = "|".join(
    (
        r"branch\.[^=]+\.(remote|pushremote|merge|rebase|description)",
        r"remote\.[^=]+\.(url|fetch|tagopt|prune)",
        r"submodule\.[^=]+\.(url|active|branch)",
        r"user\.(name|email)",
        r"core\.(autocrlf|eol|safecrlf|filemode|ignorecase|quotepath)",
        r"(color|advice|rerere)\.[a-z.]+",
        r"pull\.(rebase|ff)|push\.autosetupremote|fetch\.prune|merge\.(ff|conflictstyle)|rebase\.auto(stash|squash)",
        r"init\.defaultbranch|blame\.ignorerevsfile",
    )
)
SHIM = Path(__file__).with_name("git.sh").read_bytes().replace(b"@HARMLESS@", _HARMLESS.encode())
_SERVER = re.compile(r"(https?|ssh|git)://[\w\[]\S*|(\w[\w.-]*@)?\w[\w.-]+:(?!:|//)[\w~/]\S*")

Settings = dict[str, list[str]]


async def save_settings(setup: Setup, ticket: Ticket) -> list[str]:
    """Each run of git is saved whole or not at all. Returns notes on those that were not."""
    *fields, _ = os.fsdecode(ticket.read("git", MOST_BYTES)).split("\0")
    layout, notes = setup.layout(writable=True), []
    for data, before, after in batched(fields[: len(fields) // 3 * 3], 3, strict=True):
        old, new, file = _parsed(before), _parsed(after), host_path(setup.site, data) / "config"
        changes = {name: new.get(name, []) for name in old | new if old.get(name) != new.get(name)}
        try:
            if str(file) not in layout.protected or file.resolve() != file:
                raise PermissionError("it is not a repository of this session")
            await asyncio.to_thread(_save, layout, file, changes)
        except (OSError, subprocess.SubprocessError) as error:
            notes.append(f"git's settings were not saved: {error}. To ask, run git again with unsandboxed=true.")
    with suppress(OSError):
        os.unlink(ticket.spool / f"{ticket.id}.git")
    return notes


def _parsed(listing: str) -> Settings:
    settings = defaultdict(list)
    for line in filter(None, listing.split("\n")):
        name, _, value = line.partition("=")
        settings[name].append(value)
    return dict(settings)


def _save(layout: Layout, file: Path, changes: Settings) -> None:
    """In place: a new file would not be read-only in the sandboxes that are running."""
    lock = file.with_name("config.lock")
    lock.touch(exist_ok=False)
    try:
        with tempfile.TemporaryDirectory(dir=scratch_root()) as folder:
            (draft := Path(folder, "config")).write_bytes(file.read_bytes())
            now = _parsed(_git_config(draft, "--list"))
            if refused := [name for name in changes if not _is_harmless(layout, name, now, now | changes)]:
                raise PermissionError(f"{', '.join(refused)} could run code or redirect a push")
            for name, values in changes.items():
                if name in now:
                    _git_config(draft, "--unset-all", name)
                for value in values:
                    _git_config(draft, "--add", name, value)
            with file.open("r+b") as opened:
                opened.truncate(opened.write(draft.read_bytes()))
    finally:
        lock.unlink(missing_ok=True)


def _is_harmless(layout: Layout, name: str, old: Settings, new: Settings) -> bool:
    if not re.fullmatch(_HARMLESS, name):
        return False
    match name.partition(".")[0], name.rpartition(".")[2]:
        case _, "url":  # one that the user has set stays
            return new[name] == old[name] if name in old else all(_is_elsewhere(layout, url) for url in new[name])
        case "branch", "remote" | "pushremote":  # git takes any other name for an address
            return all(each == "." or new.get(f"remote.{each}.url") for each in new[name])
        case "remote", "fetch":
            return all(re.fullmatch(r"[^:]+:refs/remotes/[^:]+", each) for each in new[name])
    return True


def _is_elsewhere(layout: Layout, url: str) -> bool:
    """A push to a folder runs its hooks, so it must be one that no command can have written."""
    if not url.startswith("/"):
        return bool(_SERVER.fullmatch(url))
    folder, links = follow(Path(url))
    made = any(layout.holds(each) or within(each, scratch_root()) for each in (folder, *links))
    return folder.is_dir() and not made and not url.startswith(("/proc/", "/dev/"))


def _git_config(file: Path, *arguments: str) -> str:
    if not (git := find_program("git", SYSTEM_PATH)):
        raise FileNotFoundError("git is not installed")
    command = [str(git), "config", "-f", str(file), *arguments[:1], "--", *arguments[1:]]
    return os.fsdecode(subprocess.run(command, cwd="/", env={}, capture_output=True, check=True, timeout=30).stdout)
