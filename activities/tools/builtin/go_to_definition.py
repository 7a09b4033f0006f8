from vamp.activities.tools.lsp.navigation import SymbolArgs, SymbolTool, locate
from vamp.activities.tools.tool import Call, Output


class GoToDefinition(SymbolTool):
    name = "go_to_definition"
    description = "Where the symbol named on that line is defined."

    async def run(self, args: SymbolArgs, call: Call) -> Output:
        return await locate(call.session, "definition", args)


TOOL = GoToDefinition()
