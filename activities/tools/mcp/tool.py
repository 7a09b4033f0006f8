"""One tool of an MCP server."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.mcp.catalog import server_of
from vamp.activities.tools.mcp.servers import Servers
from vamp.activities.tools.mcp.specs import Spec, tool_name
from vamp.activities.tools.tool import Call, Situation, Tool, unquoted
from vamp.protocol.base import Model
from vamp.protocol.errors import UsageError
from vamp.settings.mcp.config import Entry
from vamp.settings.mistakes import printable


class AnyArguments(Model):
    """The server checks them."""

    model_config = ConfigDict(extra="allow")


class McpTool(Tool[AnyArguments]):
    arguments = AnyArguments

    def __init__(self, servers: Servers, entry: Entry, spec: Spec, instructions: str) -> None:
        self.servers, self.entry, self.spec = servers, entry, spec
        self.name, self.description = tool_name(entry.name, spec.name), spec.description
        self.instructions = instructions and f"The MCP server `{entry.name}` says of its tools:\n{instructions}"
        self.repeatable = spec.read_only or spec.idempotent
        self.loaded: Callable[[Situation], set[str]] | None = None  # set where tools are loaded on demand

    def offered(self, situation: Situation) -> bool:
        return self.loaded is None or self.name in self.loaded(situation)

    def schema(self) -> dict[str, Any]:
        return self.spec.parameters

    def parse(self, args: dict[str, Any]) -> AnyArguments:
        args = unquoted(args, self.schema())
        return AnyArguments.model_validate(self.spec.for_server(args))  # a null may mean something to the server

    def summary(self, args: AnyArguments) -> str:
        return json.dumps(args.model_extra, ensure_ascii=False)[1:-1][:200]

    async def intent(self, args: AnyArguments, call: Call) -> Intent:
        if call.planning and not self.spec.read_only:
            raise ToolError(f"{self.name} is not marked read-only, so it cannot run in plan mode.")
        return Intent(risk=printable(f"it calls the MCP server `{self.entry.name}`, which is outside the sandbox"))

    async def run(self, args: AnyArguments, call: Call) -> Output:
        try:
            server = server_of(self.servers, call.workspace.site, self.entry)
        except UsageError as error:
            raise ToolError(f"The MCP server is not available. {error}") from None
        result = await server.call(self.spec.name, args.model_extra or {}, self.repeatable)
        from vamp.activities.tools.mcp.results import to_output

        return await asyncio.to_thread(to_output, result, self.name, call.workspace.site.blobs, server.launch.settings)


class WritingMcpTool(McpTool):
    effect = "write"  # for all that vamp knows


class ReadOnlyMcpTool(McpTool):
    effect = "read"
