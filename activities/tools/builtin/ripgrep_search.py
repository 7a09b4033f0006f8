import os
from contextlib import aclosing
from functools import cache
from pathlib import Path

from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.ripgrep import narrowed, ripgrep

MOST_MATCHES = 1000
MOST_WIDTH = 300


class Args(Arguments):
    query: str = Field(min_length=1, max_length=10_000)
    """Ignores case if all lower case"""
    is_regex: bool = False
    path: str = "."
    file_pattern: str | None = None
    """A glob, such as *.py"""
    max_matches: int = Field(100, ge=1)


class RipgrepSearch(Tool[Args]):
    name = "ripgrep_search"
    description = "Search the text of files. Skips ignored, binary and credential files."
    arguments = Args
    effect = "read"

    async def intent(self, args: Args, call: Call) -> Intent:
        return Intent(reads=[call.workspace.readable(args.path)])

    async def run(self, args: Args, call: Call) -> Output:
        most = min(args.max_matches, MOST_MATCHES)
        matches = await _matches(call.workspace, call.workspace.readable(args.path), args, most + 1)
        lines = [f"{call.workspace.shown(path)}:{number}:{line}" for path, number, line in sorted(matches[:most])]
        if truncated := len(matches) > most:
            lines.append(f"[There are more than {most} matches: narrow the query, path or file_pattern]")
        hint = " The query was taken literally: is_regex is off." * (
            not args.is_regex and bool(set(args.query) & set("|*\\^$"))
        )
        return Output(content="\n".join(lines) or f"No matches.{hint}", truncated=truncated)


async def _matches(workspace: Workspace, target: Path, args: Args, most: int) -> list[tuple[Path, int, str]]:
    folder = target if target.is_dir() else target.parent
    options, wanted = await narrowed(workspace, folder, args.file_pattern)
    options += ["--line-number", "--with-filename", "--smart-case", "--crlf", f"--max-count={most}"]
    options += [f"--max-columns={MOST_WIDTH}", "--max-columns-preview"]
    options += ["--multiline"] * ("\n" in args.query) + ["--fixed-strings"] * (not args.is_regex)

    @cache
    def allowed(name: bytes) -> Path | None:
        """A private file is searched only as the target itself, about which the gate has asked."""
        path = folder / os.fsdecode(name)
        return path if path == target or (wanted(os.fsdecode(name)) and not workspace.is_private(path)) else None

    matches = []
    async with aclosing(ripgrep(workspace, target, *options, "--regexp", args.query)) as batches:
        async for batch in batches:
            for record in batch:
                name, _, rest = record.partition(b"\0")
                number, _, line = rest.partition(b":")
                if name.startswith(b"./") and number.isdigit() and (path := allowed(name[2:])):
                    matches.append((path, int(number), line.decode(errors="replace").rstrip("\r")))
                if len(matches) == most:
                    return matches
    return matches


TOOL = RipgrepSearch()
