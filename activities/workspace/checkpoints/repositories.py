"""Plans what an undo does to a repository. Its files mean something only together, so they cannot simply go back."""

import asyncio
import os
import re
import tempfile
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import (
    GIT_FILE,
    Change,
    Version,
    is_folder,
    is_kept,
    mode_of,
    name_of,
    object_of,
    on_disk,
    place_of,
)
from vamp.activities.workspace.checkpoints.objects import Objects
from vamp.activities.workspace.checkpoints.refs import holds_refs, ref_files, set_values, values
from vamp.activities.workspace.files.disk import content_of
from vamp.activities.workspace.git.calls import Git, joined, user_git
from vamp.protocol.errors import VampError

type Chains = dict[str, list[Change]]

_CONTENT = re.compile(r"(lfs/)?objects(/|$)")
_WORK_IN_HAND = re.compile(r"[A-Z_]+$|(rebase-merge|rebase-apply|sequencer)(/|$)")  # MERGE_HEAD and the like
_GIT_S_OWN = re.compile(
    r"([A-Z_]*HEAD|index|config|packed-refs|objects|refs|reftable|logs|lfs|modules|worktrees|rebase-\w+|sequencer)(/|$)"
)


def repository_of(path: str, repositories: Container[str]) -> str:
    """Empty if it is not git's. `git init --bare` makes a repository of any folder, but not of the files in it."""
    folder = place_of(path, repositories)
    return folder if folder and ("/.git/" in f"{folder}/" or _GIT_S_OWN.match(path, len(folder) + 1)) else ""


@dataclass
class Repository:
    folder: str
    objects: Objects
    env: Mapping[str, str]
    foreign: bool  # its HEAD and index are those of a checkout that the session doesn't work in
    files: Chains = field(default_factory=dict)  # by their names in it, as are the next two
    back: Chains = field(default_factory=dict)  # refs, in the turns that are taken back
    forth: Chains = field(default_factory=dict)
    restored: list[str] = field(default_factory=list)  # this and the next two are for the report
    gained: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)

    def changes(self, everything: Chains) -> list[Change]:
        if (head := self.files.get("HEAD")) and head[-1].after is None:
            return self._removal(everything)
        now = ref_files(self.folder)
        wanted, staying = self._refs(values(now))
        head_now = self._branch()
        head_moves = bool(head and self._is_clean("HEAD") and not self.foreign)
        if head and head_moves:
            self.restored.append("HEAD")
        elif head and not self.foreign and self._now("HEAD") != head[-1].after:
            self.left.append("HEAD")
        if not head_moves and head_now in values(now) and head_now not in wanted:  # it has been checked out since
            wanted[head_now] = values(now)[head_now]
            self.restored.remove(head_now)
            self.left.append(head_now)
            staying.add(head_now)
        # The index and a merge under way belong to the commit that HEAD is at.
        moved_on = not head_moves and (head_now in staying or "HEAD" in self.left)
        return [*self._ref_files(now, wanted), *self._other_files(staying, moved_on)]

    def _removal(self, everything: Chains) -> list[Change]:
        """The turn made the repository. It goes only whole, and only if nothing has happened in it since."""
        paths = [f"{folder}/{name}" for folder, _, names in os.walk(self.folder) for name in names]
        untouched = all(
            path in everything
            and (path.endswith("/index") or [on_disk(path)] == [each.before for each in everything[path]])
            for path in paths
        )
        if self.foreign or not untouched:
            self.left += ["the repository itself"] * (not self.foreign)
            return []
        self._keep("index")
        self.restored += ["the repository is removed"] * bool(paths)
        return [self._to(name, chain[-1].after) for name, chain in self.files.items()]

    def _refs(self, now: dict[str, str]) -> tuple[dict[str, str], set[str]]:
        """The values that refs get, and those that stay as they are although a turn moved them."""
        wanted, staying = dict(now), set[str]()
        earlier = now | {name: chain[-1].after for name, chain in self.back.items()}
        for name in sorted(self.back.keys() | self.forth.keys()):
            value: Version = now.get(name)
            for move in self.back.get(name, []):
                if value != move.after and self._only_gained(name, move, earlier):
                    self.gained += [name] * (name not in staying)
                    staying.add(name)
                elif value in (move.before, move.after):
                    value = move.after
                else:
                    self.left.append(f"{name} (it was {move.after[:12] if move.after else 'not there'})")
                    staying.add(name)
            for move in self.forth.get(name, []):
                if value in (move.before, move.after):
                    value = move.after
                else:
                    self.left += [name] * (not self._descends(value, move.after))
                    staying.add(name)
            if value != now.get(name):
                self.restored.append(name)
                wanted.pop(name, None)
                wanted |= {name: value} if value is not None else {}
        return wanted, staying

    def _only_gained(self, name: str, move: Change, earlier: Mapping[str, Version]) -> bool:
        if not (name.startswith(("refs/heads/", "refs/remotes/")) and _is_id(move.before)):
            return False
        if move.after is not None:
            return self._descends(move.before, move.after)
        known = "".join(f"^{each}\n" for each in earlier.values() if _is_id(each))
        new = self._ask("rev-list", "-1", "--ignore-missing", "--stdin", input=f"{move.before}\n{known}".encode())
        return bool(new)

    def _descends(self, commit: Version, ancestor: Version) -> bool:
        ids = _is_id(commit) and _is_id(ancestor)
        return ids and self._ask("merge-base", "--is-ancestor", str(ancestor), str(commit)) is not None

    def _ref_files(self, now: dict[str, bytes | None], wanted: dict[str, str]) -> Iterator[Change]:
        """As they were laid out, as far as that gives the values."""
        versions = {
            name: chain[-1].after for name, chain in self.files.items() if holds_refs(name) and self._is_clean(name)
        }
        laid_out = {name: self.objects.read(each) if object_of(each) else None for name, each in versions.items()}
        for name, content in set_values(now | laid_out, wanted).items():
            version = versions.get(name)
            if content == now.get(name) and name not in versions:
                continue
            if content is None:
                version = version if is_folder(version) else None
            elif object_of(version) != name_of(content):
                version = f"{GIT_FILE} {self.objects.put(content)}"
            self._keep(name)
            yield self._to(name, version)

    def _other_files(self, staying: set[str], moved_on: bool) -> Iterator[Change]:
        tables = "reftable/tables.list"
        for name, chain in self.files.items():
            target = chain[-1].after
            if holds_refs(name) or (target and name.endswith(".lock")) or not is_kept(target):
                continue
            if name == "commondir" and target and "/worktrees/" not in self.folder:
                continue  # it would have git take its hooks from elsewhere, so the sandbox removes it too
            if _CONTENT.match(name):  # none is ever removed, so that no commit is lost
                if target and (self._now(name) is None or self._is_clean(name)):
                    yield self._to(name, target)
            elif self.foreign and not name.startswith("logs/refs/"):
                if target and self._now(name) is None:
                    yield self._to(name, target)
            elif name == "index":
                yield from self._index(chain, moved_on)
            elif name == "config":
                yield from chain
            elif not (
                name.removeprefix("logs/") in staying
                or (moved_on and target and _WORK_IN_HAND.match(name))
                or (name.startswith("reftable/") and tables in self.files and not self._is_clean(tables))
                or (name == "logs/HEAD" and self._has_only_grown(name))
            ) and (self._is_clean(name) or (target and self._now(name) is None and is_folder(target))):
                yield self._to(name, target)

    def _index(self, chain: list[Change], moved_on: bool) -> Iterator[Change]:
        """Git rewrites the index even to look at it, so what counts is what is staged."""
        current = version = self._keep("index")
        staged = self._staged(current)
        if moved_on and staged and not any(len(each) > 1 for each in staged.values()):
            return
        for change in chain:
            version = change.after if version in (change.before, None) else self._merged_index(version, change)
        if version != current:
            self.restored += ["the index"] * (staged != self._staged(version))
            yield Change(chain[0].path, current, version)

    def _merged_index(self, version: Version, change: Change) -> Version:
        now, before, after = map(self._staged, (version, change.before, change.after))
        if now is None or now == before:
            return change.after
        if before is None or after is None:
            return version
        paths = [path for path in before | after if now.get(path) == before.get(path) != after.get(path)]
        nothing = "0" * max((len(each[0].split()[1]) for each in (before | after).values()), default=0)
        lines = [line for path in paths for line in (f"0 {nothing}\t{path}", *after.get(path, []))]
        _, content = self._on_index(version, "update-index", "-z", "--index-info", input=joined(lines))
        return f"{mode_of(version)} {self.objects.put(content)}" if paths else version

    def _staged(self, version: Version) -> dict[str, list[str]] | None:
        """None if git cannot read it."""
        output = self._on_index(version, "ls-files", "-z", "--stage")[0] if object_of(version) else b""
        entries: dict[str, list[str]] = {}
        for line in os.fsdecode(output or b"").split("\0")[:-1]:
            entries.setdefault(line.partition("\t")[2], []).append(line)
        return None if output is None else entries

    def _on_index(self, version: Version, *args: str, input: bytes = b"") -> tuple[bytes | None, bytes]:
        with tempfile.TemporaryDirectory(dir=self.objects.git.root) as folder:
            (file := Path(folder, "index")).write_bytes(self.objects.read(version))
            return self._ask(*args, input=input, env={"GIT_INDEX_FILE": str(file)}), file.read_bytes()

    def _has_only_grown(self, name: str) -> bool:
        target = self.files[name][-1].after
        return (self._content(name) or b"").startswith(self.objects.read(target) if object_of(target) else b"")

    def _branch(self) -> str:
        return os.fsdecode(self._content("HEAD") or b"").removeprefix("ref:").strip()

    def _content(self, name: str) -> bytes | None:
        try:
            return content_of(Path(self.folder, name))
        except OSError:
            return None

    def _keep(self, name: str) -> Version:
        """So that a move that fails can put it back."""
        if object_of(version := self._now(name)) and (content := self._content(name)) is not None:
            self.objects.put(content)
        return version

    def _now(self, name: str) -> Version:
        return on_disk(os.path.normpath(f"{self.folder}/{name}"))

    def _is_clean(self, name: str) -> bool:
        """Whether it is as the turns left it."""
        chain, now = self.files[name], self._now(name)
        return now == chain[0].before or (len(chain) == 1 and is_folder(now) and is_folder(chain[0].before))

    def _to(self, name: str, version: Version) -> Change:
        return Change(os.path.normpath(f"{self.folder}/{name}"), self._now(name), version)

    @cached_property
    def _git(self) -> Git:
        return asyncio.run(user_git(self.objects.git.root, self.env, Path(self.folder)))

    def _ask(self, *args: str, input: bytes = b"", env: Mapping[str, str] = {}) -> bytes | None:
        """None if git says no, or the repository is too broken to say."""
        try:
            git = replace(self._git, env={**self._git.env, **env}).using({"core.splitIndex": "false"})
            return asyncio.run(git(*args, input=input))
        except VampError:
            return None


def _is_id(value: Version) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40,64}", value or ""))
