import asyncio
import os
import re
from contextlib import aclosing
from functools import cache
from pathlib import Path

from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.reading import PAGE
from vamp.activities.workspace.search.scope import Scope

MOST_MATCHES = 1000
MOST_CONTEXT = 50
MOST_WIDTH = 300
_LINE = re.compile(rb"(?s)(\d+)([:-])(.*)")

Found = dict[tuple[Path, int], str]  # by file and line: what follows the file's name


class Args(Arguments):
    query: str = Field(min_length=1, max_length=10_000)
    """Ignores case if all lower case"""
    is_regex: bool = False
    path: str = "."
    file_pattern: str | None = None
    """A glob, such as *.py"""
    max_matches: int = Field(100, ge=1)
    context: int = Field(0, ge=0, le=MOST_CONTEXT)
    files_only: bool = False
    ignored: bool = False
    """Git-ignored files too"""


class RipgrepSearch(Tool[Args]):
    name = "ripgrep_search"
    description = "Search the text of files."
    arguments = Args
    effect = "read"

    async def intent(self, args: Args, call: Call) -> Intent:
        return Intent(reads=[call.workspace.readable(args.path)])

    async def run(self, args: Args, call: Call) -> Output:
        workspace, most = call.workspace, min(args.max_matches, MOST_MATCHES)
        target = workspace.readable(args.path)
        scope = await asyncio.to_thread(Scope.of, workspace, target, args.file_pattern, ignored=args.ignored)
        found, truncated = await _search(scope, args, most)
        if not found:
            return Output(content=await asyncio.to_thread(_nothing, scope, args))
        lines, room = list[str](), PAGE
        for (path, number), rest in sorted(found.items()):
            apart = bool(args.context and lines and not args.files_only and (path, number - 1) not in found)
            if (room := room - len(line := "--\n" * apart + workspace.shown(path) + rest) - 1) < 0:
                break
            lines.append(line)
        if truncated := truncated or room < 0:
            what = "is more than fits here" if room < 0 else f"are more than {most} matches"
            lines.append(f"[There {what}: narrow the query, path or file_pattern]")
        return Output(content="\n".join(lines), truncated=truncated)


async def _search(scope: Scope, args: Args, most: int) -> tuple[Found, bool]:
    """The first matches with their context, and whether there are more."""
    options = ["--line-number", "--with-filename", "--smart-case", "--crlf", f"--max-count={most + 1}"]
    options += [f"--max-columns={MOST_WIDTH}", "--max-columns-preview"]
    options += ["--files-with-matches" if args.files_only else f"--context={args.context}"]
    options += ["--multiline"] * ("\n" in args.query) + ["--fixed-strings"] * (not args.is_regex)

    @cache
    def allowed(name: bytes) -> Path | None:
        """A private file is searched only as the target itself, about which the gate has asked."""
        path = scope.folder / os.fsdecode(name)
        usable = path == scope.target or (scope.wanted(os.fsdecode(name)) and not scope.workspace.is_private(path))
        return path if usable else None

    found: Found = {}
    records = scope.search(*options, "--regexp", args.query, end=b"\0" if args.files_only else b"\n")
    async with aclosing(records) as batches:
        async for batch in batches:
            for record in batch:
                name, _, rest = record.partition(b"\0")
                line = _LINE.match(rest)
                if not (name.startswith(b"./") and (line or args.files_only) and (path := allowed(name[2:]))):
                    continue
                number, sign, text = (each.decode(errors="replace") for each in line.groups()) if line else ("", "", "")
                if (key := (path, int(number or 0))) not in found and sign != "-" and (most := most - 1) < 0:
                    return found, True
                found[key] = f"{sign}{number}{sign}{text.rstrip('\r')}"
    return found, False


def _nothing(scope: Scope, args: Args) -> str:
    ignored = f", and {skipped} (set `ignored` for those)" if (skipped := scope.skipped()) else ""
    looks_like_regex = not args.is_regex and bool(set(args.query) & set("|*\\^$"))
    hint = " The query was taken literally: is_regex is off." * looks_like_regex
    return f"No matches.{hint} Not searched: binary and credential files{ignored}."


TOOL = RipgrepSearch()
