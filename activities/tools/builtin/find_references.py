from vamp.activities.tools.lsp.navigation import SymbolArgs, SymbolTool, locate
from vamp.activities.tools.tool import Call, Output


class FindReferences(SymbolTool):
    name = "find_references"
    description = "All uses of the symbol named on that line."

    async def run(self, args: SymbolArgs, call: Call) -> Output:
        return await locate(call.session, "references", args)


TOOL = FindReferences()
