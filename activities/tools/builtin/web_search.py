import asyncio

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.tools.web import hosts
from vamp.protocol.parts import Details

HOST = "html.duckduckgo.com"
MOST_QUERY = 500
MOST_RESULTS = 10
MOST_SECONDS = 15


class WebSearchArguments(Arguments):
    query: str


class WebSearch(Tool[WebSearchArguments]):
    name = "web_search"
    description = "Search the web. Gives titles, URLs and excerpts."
    arguments = WebSearchArguments
    effect = "read"

    async def intent(self, args: WebSearchArguments, call: Call) -> Intent:
        if not 0 < len(args.query.strip()) <= MOST_QUERY:
            raise ToolError(f"Give a query of 1 to {MOST_QUERY} characters.")
        return Intent(subject=HOST, risk=hosts.risk_of(call.workspace.events, HOST))

    async def run(self, args: WebSearchArguments, call: Call) -> Output:
        details = Details(notes=hosts.approval(call.approved, HOST))
        try:
            found = await asyncio.to_thread(
                _search, args.query.strip(), hosts.proxy_for(call.workspace.site.env, "https", HOST)
            )
        except ToolError as error:
            return Output(content=str(error), failed=True, details=details)
        return Output(content=found, details=details)


def _search(query: str, proxy: str | None) -> str:
    # The engine, not `DDGS`: that may turn to other search services, which the user has not approved.
    from ddgs.engines.duckduckgo import Duckduckgo

    try:
        results = Duckduckgo(proxy=proxy, timeout=MOST_SECONDS).search(query)
    except Exception as error:  # of an HTTP client written in Rust, or of lxml
        cause = str(error).replace(proxy, "the proxy") if proxy else str(error)
        raise ToolError(f"The search failed: {cause[:300]}") from None
    if results is None:
        raise ToolError("DuckDuckGo refused the search, perhaps for a rate limit. Try later, or use web_read.")
    found = [f"{each.title}\n{each.href}\n{each.body}".strip() for each in results if each.href]
    return "\n\n".join(found[:MOST_RESULTS]) or "No results."


TOOL = WebSearch()
