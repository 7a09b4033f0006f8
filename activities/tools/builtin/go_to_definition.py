from vamp.activities.base.results import Output
from vamp.activities.tools.lsp.navigation import locate
from vamp.activities.tools.symbol_tool import SymbolArgs, SymbolTool, target_of
from vamp.activities.tools.tool import Call


class GoToDefinition(SymbolTool):
    name = "go_to_definition"
    description = "Where the symbol named on that line is defined."

    async def run(self, args: SymbolArgs, call: Call) -> Output:
        return await locate(call.languages, "definition", await target_of(call.workspace, args))


TOOL = GoToDefinition()
