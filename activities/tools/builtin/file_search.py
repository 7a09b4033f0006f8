import asyncio
import os

from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.search.scope import Scope

MOST_RESULTS = 200
MOST_GUESSES = 10


class Args(Arguments):
    query: str = Field(min_length=1, max_length=1000)
    """Part of a path, or a glob such as src/**/*.py"""
    path: str = "."


class FileSearch(Tool[Args]):
    name = "file_search"
    description = "Find files by name."
    arguments = Args
    effect = "read"

    async def intent(self, args: Args, call: Call) -> Intent:
        return Intent(reads=[call.workspace.readable(args.path)])

    async def run(self, args: Args, call: Call) -> Output:
        workspace, folder = call.workspace, call.workspace.readable(args.path)
        if not folder.is_dir():
            raise ToolError(f"{args.path} is not a folder.")
        glob = args.query if set(args.query) & set("*?{") else None
        scope = await asyncio.to_thread(Scope.of, workspace, folder, glob)
        files = await scope.files()
        heading, found = ([], sorted(files)) if glob else await asyncio.to_thread(_by_name, args.query, sorted(files))
        if not found:
            skipped = await asyncio.to_thread(scope.skipped)
            return Output(
                content="No file matches." + f" Not searched, unless given as path: {skipped}." * bool(skipped)
            )
        lines = [*heading, *(workspace.shown(folder / name) for name in found[:MOST_RESULTS])]
        if truncated := len(found) > MOST_RESULTS:
            lines.append(f"[{len(found) - MOST_RESULTS:,} more: narrow the query or the path]")
        return Output(content="\n".join(lines), truncated=truncated)


def _by_name(query: str, files: list[str]) -> tuple[list[str], list[str]]:
    from rapidfuzz import fuzz, process

    query = query.lower().removeprefix("./")
    if found := [name for name in files if query in name.lower()]:
        return [], sorted(found, key=lambda name: (query not in os.path.basename(name).lower(), len(name), name))
    names = [os.path.basename(name).lower() for name in files]
    guesses = process.extract(os.path.basename(query), names, scorer=fuzz.ratio, limit=MOST_GUESSES, score_cutoff=65)
    return ["No path contains that. Similar names:"], [files[index] for _, _, index in guesses]


TOOL = FileSearch()
