from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.search.listing import list_folder


class Args(Arguments):
    path: str = "."
    max_depth: int = Field(2, ge=1)


class ListDir(Tool[Args]):
    name = "list_dir"
    description = "List a folder as a tree, 2 levels deep by default, without ignored files."
    arguments = Args
    effect = "read"

    def summary(self, args: Args) -> str:
        return args.path

    async def intent(self, args: Args, call: Call) -> Intent:
        return Intent(reads=[call.workspace.readable(args.path)])

    async def run(self, args: Args, call: Call) -> Output:
        return await list_folder(call.workspace, call.workspace.readable(args.path), args.max_depth)


TOOL = ListDir()
