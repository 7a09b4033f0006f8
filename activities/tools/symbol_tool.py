"""What the tools share that take a symbol on a line."""

import asyncio

from vamp.activities.base.intent import Intent
from vamp.activities.tools.lsp.queries import Target
from vamp.activities.tools.lsp.source import bare_name, columns_of, read_source
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.paths import Workspace


class SymbolArgs(Arguments):
    path: str
    line: int
    symbol: str


class SymbolTool(Tool[SymbolArgs]):
    arguments = SymbolArgs
    effect = "read"

    def summary(self, args: SymbolArgs) -> str:
        return f"{args.symbol} at {args.path}:{args.line}"

    async def intent(self, args: SymbolArgs, call: Call) -> Intent:
        return Intent(reads=[call.workspace.readable(args.path)])


async def target_of(workspace: Workspace, args: SymbolArgs) -> Target:
    path = workspace.readable(args.path)
    text = await asyncio.to_thread(read_source, path)
    return Target(path, text, bare_name(args.symbol), args.line, columns_of(args.symbol, text, args.line))
