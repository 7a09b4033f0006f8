import asyncio
from contextlib import suppress

from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.reading import PAGE, read_page

MOST_FILES = 50
NOTE = 130  # characters of a heading and a closing note, the path aside


class Args(Arguments):
    paths: list[str] = Field(min_length=1, max_length=MOST_FILES)


class ReadManyFiles(Tool[Args]):
    name = "read_many_files"
    description = "Read several files at once. They share one page."
    arguments = Args
    effect = "read"

    def summary(self, args: Args) -> str:
        return ", ".join(args.paths)

    async def intent(self, args: Args, call: Call) -> Intent:
        reads = []
        for name in args.paths:
            with suppress(ToolError):  # one bad path doesn't spoil the others
                reads.append(call.workspace.readable(name))
        return Intent(reads=reads)

    async def run(self, args: Args, call: Call) -> Output:
        return await asyncio.to_thread(_read_all, call.workspace, list(dict.fromkeys(args.paths)))


def _read_all(workspace: Workspace, names: list[str]) -> Output:
    pages = {name: _read(workspace, name, PAGE) for name in names}
    room = PAGE - sum(len(name) + NOTE for name in names)
    # Shortest first, so that what a short file leaves goes to the long ones.
    for index, name in enumerate(sorted(names, key=lambda name: len(pages[name].content))):
        share = max(room // (len(names) - index), NOTE)
        if len(pages[name].content) > share:
            pages[name] = _read(workspace, name, share)
        room -= min(len(pages[name].content), share)
    output = Output(
        content="\n\n".join(f"==> {name} <==\n{page.content}" for name, page in pages.items()),
        failed=all(page.failed for page in pages.values()),
        truncated=any(page.truncated for page in pages.values()),
    )
    for page in pages.values():
        output.details.seen |= page.details.seen
        output.details.images += page.details.images
    return output


def _read(workspace: Workspace, name: str, room: int) -> Output:
    try:
        return read_page(workspace, workspace.readable(name), room=room)
    except ToolError as error:
        return Output(content=str(error), failed=True)


TOOL = ReadManyFiles()
