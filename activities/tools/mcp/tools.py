"""The MCP tools of a session."""

from typing import Any

from vamp.activities.steps.session import Session
from vamp.activities.tools.mcp.catalog import settle
from vamp.activities.tools.mcp.search import McpSearch
from vamp.activities.tools.mcp.servers import Servers
from vamp.activities.tools.mcp.tool import McpTool, ReadOnlyMcpTool, WritingMcpTool
from vamp.activities.tools.tool import Tool
from vamp.activities.warm import Resource
from vamp.settings.home import Home
from vamp.settings.mcp.config import load_servers

# Past either, tools are loaded on demand.
MOST_BYTES = 24_000
MOST_TOOLS = 50
MOST_TURNS = 256  # whose tools are kept in memory


class TurnTools(Resource):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.by_turn: dict[tuple[str, str], list[Tool[Any]]] = {}


async def mcp_tools(session: Session) -> list[Tool[Any]]:
    """The same list for a whole turn. Changes to mcp.json or to a server's tools count from the next."""
    if session.state.turn is None:
        return await _make(session)
    known, key = session.warm[TurnTools].by_turn, (session.id, session.state.turn.id)
    if key not in known:
        known[key] = await _make(session)
        if len(known) > MOST_TURNS:
            del known[next(iter(known))]
    return known[key]


async def _make(session: Session) -> list[Tool[Any]]:
    configured, problems = load_servers(session.home, session.project)
    for problem in problems:
        session.notice(f"{problem} The MCP servers in this file are left out.")
    entries = [entry for entry in configured.values() if not entry.config.disabled]
    session.warm[Servers].retire(session.workspace, {entry.digest for entry in entries})
    if not entries:
        return []
    catalog = await settle(session, entries)
    tools: list[McpTool] = [
        (ReadOnlyMcpTool if spec.read_only else WritingMcpTool)(entry, spec)
        for entry in entries
        for spec in catalog.specs.get(entry.digest, [])
    ]
    if len(tools) <= MOST_TOOLS and sum(len(tool.spec.model_dump_json()) for tool in tools) <= MOST_BYTES:
        return [*tools]
    search = McpSearch(tools)
    for tool in tools:
        tool.loaded = search.loaded
    return [search, *tools]
