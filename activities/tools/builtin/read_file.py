import asyncio

from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.reading import read_page


class Args(Arguments):
    path: str
    start: int = Field(1, ge=0)
    """First line or PDF page, from 1"""
    end: int | None = Field(None, ge=1)


class ReadFile(Tool[Args]):
    name = "read_file"
    description = "Read text, an image, a notebook or a PDF. Each line is shown after its number and a tab."
    arguments = Args
    effect = "read"

    async def intent(self, args: Args, call: Call) -> Intent:
        if args.end is not None and args.end < args.start:
            raise ToolError("`end` is a line number, and must not be less than `start`.")
        return Intent(reads=[call.workspace.readable(args.path)])

    async def run(self, args: Args, call: Call) -> Output:
        path = call.workspace.readable(args.path)
        return await asyncio.to_thread(read_page, call.workspace, path, max(args.start, 1), args.end)


TOOL = ReadFile()
