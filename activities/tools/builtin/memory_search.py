from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.memory.search import SEARCH_SECONDS, patience, search, shown
from vamp.activities.tools.tool import Arguments, Call, Tool


class Args(Arguments):
    query: str


class MemorySearch(Tool[Args]):
    name = "memory_search"
    description = "Search saved memories by meaning and keyword."
    arguments = Args
    effect = "read"

    async def run(self, args: Args, call: Call) -> Output:
        if not args.query.strip():
            raise ToolError("The query is empty. memory_list shows all memories.")
        found = await search(call.library, args.query, patience(call.library, SEARCH_SECONDS))
        lines = [str(memory) for memory in found.memories] or ["No memory matches."]
        if found.keywords_only:
            lines.append(f"(Searched by keyword only, because {found.keywords_only}.)")
        return shown(found.memories, "\n".join(lines))


TOOL = MemorySearch()
