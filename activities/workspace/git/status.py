"""What has changed in the user's repository, as far as the model may see it."""

import asyncio
from dataclasses import dataclass, field, replace
from pathlib import Path

from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.paths import is_secret
from vamp.activities.workspace.files.text import printable
from vamp.activities.workspace.git.calls import Git, literal
from vamp.activities.workspace.git.repository import Head, Repository
from vamp.protocol.errors import VampError

# Looking inside a submodule would run git there, with that repository's own filters.
NOT_INSIDE_SUBMODULES = "--ignore-submodules=dirty"
MOST_ENTRIES = 300
FILTER_SECONDS = 60


@dataclass(frozen=True)
class Entry:
    code: str  # git's two letters: the index, then the file. `m` is a submodule with changes in its files only
    path: Path
    inside: Status | None = None  # of a submodule
    doubt: str = ""  # why the file may be unchanged after all

    @property
    def untracked(self) -> bool:
        return self.code == "??"

    @property
    def staged(self) -> bool:
        return self.code[0] not in " ?"

    @property
    def unstaged(self) -> bool:
        return self.code[1] not in " m"

    @property
    def unmerged(self) -> bool:
        return "U" in self.code or self.code in ("AA", "DD")


@dataclass(frozen=True)
class Status:
    repository: Repository
    branch: str
    head: Head
    entries: list[Entry] = field(default_factory=list)

    def lines(self) -> list[str]:
        """As `git status --short` has them, each submodule followed by its own."""
        lines = []
        for each in self.entries:
            notes = ["conflict"] * each.unmerged + [each.doubt] + (["submodule"] if each.inside else [])
            note = f" ({said})" if (said := "; ".join(filter(None, notes))) else ""
            lines.append(f"{each.code} {self.repository.workspace.shown(each.path)}{'/' * each.path.is_dir()}{note}")
            lines += each.inside.lines() if each.inside else []
        return lines

    def report(self, most: int = MOST_ENTRIES) -> str:
        heading = [self.branch.replace("HEAD (no branch)", f"HEAD (no branch) at {(self.head.commit or '')[:12]}")]
        heading += [f"`git {name}` is under way." for name in self.head.under_way]
        lines = self.lines() or ["No changes."]
        more = [f"[{len(lines) - most:,} more]"] * (len(lines) > most)
        return printable("\n".join([*heading, *lines[:most], *more]))


async def status(repository: Repository, *within: Path, untracked: str = "all") -> Status:
    (branch, codes), head, submodules = await asyncio.gather(
        _codes(repository.git, within, untracked), repository.head(), repository.submodules(*within)
    )
    entries = await _through_filters(repository, [Entry(code, path) for code, path in codes])
    for path, ignore in submodules.items():
        if not repository.workspace.is_inside(path):
            continue
        entries = await _with_submodule(repository, entries, path, ignore, untracked)
    site = repository.workspace.site
    visible = await asyncio.to_thread(lambda: [each for each in entries if not is_secret(site, each.path)])
    return Status(repository, branch, head, visible)


async def _codes(git: Git, within: tuple[Path, ...], untracked: str) -> tuple[str, list[tuple[str, Path]]]:
    options = ("--porcelain", "-z", "--branch", "--no-renames", f"--untracked-files={untracked}", NOT_INSIDE_SUBMODULES)
    branch, *lines = await git.names("status", *options, "--", *map(literal, within))
    return branch, await asyncio.to_thread(lambda: [(line[:2], git.root / line[3:]) for line in lines])


async def _through_filters(repository: Repository, entries: list[Entry]) -> list[Entry]:
    """Without its filter, a file looks changed as soon as its time stamp is. So git is asked again, in the sandbox."""
    if not (doubtful := set(await repository.filtered([each.path for each in entries if each.code[1] == "M"]))):
        return entries
    within = tuple(doubtful) if len(doubtful) <= MOST_ENTRIES else ()
    try:
        async with asyncio.timeout(FILTER_SECONDS):
            _, codes = await _codes(await repository.with_filters(), within, "no")
    except (VampError, TimeoutError) as error:
        doubt = f"or only touched, since its filter could not run: {str(error)[:200] or 'it took too long'}"
        return [replace(each, doubt=doubt) if each.path in doubtful else each for each in entries]
    same = doubtful - {path for code, path in codes if code[1] != " "}
    settled = (replace(each, code=each.code[0] + " ") if each.path in same else each for each in entries)
    return [each for each in settled if each.code != "  "]


async def _with_submodule(
    repository: Repository, entries: list[Entry], path: Path, ignore: str, untracked: str
) -> list[Entry]:
    entry = next((each for each in entries if each.path == path), Entry("  ", path))
    if ignore == "all" and not entry.unmerged:
        entry = replace(entry, code=entry.code[0] + " ")
    elif ignore != "dirty":
        code = entry.code[0] + entry.code[1].replace(" ", "m")
        try:
            inner = await Repository.of(repository.workspace, repository.sandbox, path / ".git")
            inside = await status(inner, untracked="no" if ignore == "untracked" else untracked)
            entry = replace(entry, code=code, inside=inside) if inside.entries else entry
        except (ToolError, VampError) as error:
            entry = replace(entry, code=code, doubt=f"or unchanged, since git cannot look inside: {error}")
    merged = [each for each in entries if each.path != path] + [entry] * (entry.code != "  ")
    return sorted(merged, key=lambda each: (each.untracked, str(each.path)))
