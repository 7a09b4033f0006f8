"""The MCP tools of a session."""

from typing import Any

from vamp.activities.tools.mcp.catalog import settle
from vamp.activities.tools.mcp.search import McpSearch
from vamp.activities.tools.mcp.servers import Servers
from vamp.activities.tools.mcp.tool import McpTool, ReadOnlyMcpTool, WritingMcpTool
from vamp.activities.tools.tool import Situation, Tool
from vamp.settings.home import Home
from vamp.settings.mcp.config import load_servers

# Past either, tools are loaded on demand.
MOST_BYTES = 24_000
MOST_TOOLS = 50
MOST_TURNS = 256  # whose tools are kept in memory


class McpTools:
    def __init__(self, home: Home) -> None:
        self.servers = Servers(home)
        self._by_turn: dict[tuple[str, str], list[Tool[Any]]] = {}

    async def of(self, situation: Situation) -> list[Tool[Any]]:
        """The same list for a whole turn. Changes to mcp.json or to a server's tools count from the next."""
        if situation.turn is None:
            return await _make(self.servers, situation)
        if (key := (situation.site.session, situation.turn)) not in self._by_turn:
            self._by_turn[key] = await _make(self.servers, situation)
            if len(self._by_turn) > MOST_TURNS:
                del self._by_turn[next(iter(self._by_turn))]
        return self._by_turn[key]


async def _make(servers: Servers, situation: Situation) -> list[Tool[Any]]:
    configured, problems = load_servers(situation.site.home, situation.site.project)
    for problem in problems:
        situation.notice(f"{problem} The MCP servers in this file are left out.")
    entries = [entry for entry in configured.values() if not entry.config.disabled]
    servers.retire(situation.site.workspace, {entry.digest for entry in entries})
    if not entries:
        return []
    catalog = await settle(servers, situation, entries)
    tools: list[McpTool] = [
        (ReadOnlyMcpTool if spec.read_only else WritingMcpTool)(
            servers, entry, spec, catalog.instructions.get(entry.digest, "")
        )
        for entry in entries
        for spec in catalog.specs.get(entry.digest, [])
    ]
    if len(tools) <= MOST_TOOLS and sum(len(tool.spec.model_dump_json()) for tool in tools) <= MOST_BYTES:
        return [*tools]
    search = McpSearch(tools)
    for tool in tools:
        tool.loaded = search.loaded
    return [search, *tools]
