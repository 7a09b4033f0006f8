from vamp.activities.base.results import Output
from vamp.activities.tools.lsp.navigation import locate
from vamp.activities.tools.symbol_tool import SymbolArgs, SymbolTool, target_of
from vamp.activities.tools.tool import Call


class FindReferences(SymbolTool):
    name = "find_references"
    description = "All uses of the symbol named on that line."

    async def run(self, args: SymbolArgs, call: Call) -> Output:
        return await locate(call.languages, "references", await target_of(call.workspace, args))


TOOL = FindReferences()
