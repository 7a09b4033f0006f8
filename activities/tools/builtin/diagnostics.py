import asyncio
from typing import TYPE_CHECKING

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.lsp.diagnosis import diagnose
from vamp.activities.tools.lsp.navigation import with_notes
from vamp.activities.tools.lsp.problems import listed
from vamp.activities.tools.lsp.queries import settled
from vamp.activities.tools.lsp.source import Unavailable, read_source
from vamp.activities.tools.tool import Arguments, Call, Tool

if TYPE_CHECKING:
    from vamp.activities.tools.lsp.server import Server


class Args(Arguments):
    path: str


class Diagnostics(Tool[Args]):
    name = "diagnostics"
    description = "A file's errors and warnings, from its language server."
    arguments = Args
    effect = "read"

    async def intent(self, args: Args, call: Call) -> Intent:
        return Intent(reads=[call.workspace.readable(args.path)])

    async def run(self, args: Args, call: Call) -> Output:
        workspace = call.workspace
        path = workspace.readable(args.path)
        text = await asyncio.to_thread(read_source, path)

        async def report(server: Server) -> Output:
            problems, caveats = await settled(server, lambda: diagnose(server, path, text))
            lines = listed({workspace.shown(path): problems}) or ["No errors or warnings."]
            return Output(content=with_notes(lines, caveats))

        try:
            return await call.languages.call(path, report)
        except Unavailable as error:
            raise ToolError(f"No diagnostics, because {error}. Run the project's compiler or linter.") from None


TOOL = Diagnostics()
