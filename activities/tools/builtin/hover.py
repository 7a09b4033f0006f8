from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.lsp.navigation import ask_server, with_notes
from vamp.activities.tools.lsp.queries import hover_text
from vamp.activities.tools.lsp.source import Unavailable
from vamp.activities.tools.symbol_tool import SymbolArgs, SymbolTool, target_of
from vamp.activities.tools.tool import Call


class Hover(SymbolTool):
    name = "hover"
    description = "The type and docs of the symbol named on that line."

    async def run(self, args: SymbolArgs, call: Call) -> Output:
        target = await target_of(call.workspace, args)
        try:
            answer = await ask_server(call.languages, "hover", target)
        except Unavailable as error:
            raise ToolError(f"No answer, because {error}. go_to_definition works without a server.") from None
        text = hover_text(answer.value) or f"The language server has nothing on `{target.name}`."
        return Output(content=with_notes([text], answer.caveats))


TOOL = Hover()
