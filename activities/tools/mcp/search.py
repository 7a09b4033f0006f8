"""Loads tools on demand, where all of them would crowd the context."""

import asyncio
import math
import re
from collections import Counter

from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.mcp.tool import McpTool
from vamp.activities.tools.notes import recall
from vamp.activities.tools.tool import Arguments, Call, Situation, Tool
from vamp.protocol.parts import Details

LOADED = "mcp_loaded"
MOST_LOADED = 5  # by one search
MOST_NAMED = 30
NAME_WEIGHT = 3
STEM = 5  # letters of a word that count, so that `issues` finds `issue`


class SearchArguments(Arguments):
    query: str
    """Keywords, or exact tool names"""


class McpSearch(Tool[SearchArguments]):
    name = "mcp_search"
    arguments = SearchArguments
    effect = "read"

    def __init__(self, tools: list[McpTool]) -> None:
        self._tools = tools
        self._loaded: set[str] = set()
        self._loaded_at: str | None = None
        self.instructions = "\n\n".join(dict.fromkeys(tool.instructions for tool in tools if tool.instructions))
        counts = Counter(tool.entry.name for tool in tools)
        servers = ", ".join(f"{name} ({count})" for name, count in counts.items())
        self.description = f"Find tools of MCP servers and load them, so that you can call them. Servers: {servers}."

    def loaded(self, situation: Situation) -> set[str]:
        """Every tool asks at every step, so the events are read once a step."""
        if self._loaded_at != (head := situation.events[-1].uuid if situation.events else None):
            self._loaded = recall(situation.events, LOADED) | set(situation.allowed or ())
            self._loaded_at = head
        return self._loaded

    async def run(self, args: SearchArguments, call: Call) -> Output:
        usable = [tool for tool in self._tools if tool.spec.read_only or not call.planning]
        names = set(re.findall(r"[\w-]+", args.query))
        found = [tool for tool in usable if tool.name in names] or await asyncio.to_thread(rank, usable, args.query)
        if not found:
            raise ToolError("No tool matches. Try other words, or a server's name to see its tools.")
        loaded, others = found[:MOST_LOADED], found[MOST_LOADED:]
        lines = ["Loaded:", *(f"{tool.name}: {' '.join(tool.description.split())[:100]}" for tool in loaded)]
        if others:
            named = ", ".join(tool.name for tool in others[:MOST_NAMED])
            lines.append(f"{len(others)} more match. Search for one by name to load it: {named}")
        return Output(content="\n".join(lines), details=Details(notes={LOADED: [tool.name for tool in loaded]}))


def rank(tools: list[McpTool], query: str) -> list[McpTool]:
    """Rare words count for more than common ones, and a name for more than a description."""
    wanted = _words(query)
    hits = [
        dict.fromkeys(wanted & _words(tool.description), 1) | dict.fromkeys(wanted & _words(tool.name), NAME_WEIGHT)
        for tool in tools
    ]
    spread = Counter(word for each in hits for word in each)
    scores = [
        math.fsum(weight * math.log1p(len(tools) / spread[word]) for word, weight in each.items()) for each in hits
    ]
    return [tool for score, tool in sorted(zip(scores, tools, strict=True), key=lambda each: -each[0]) if score]


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return {word if word.isdigit() else word.removesuffix("s")[:STEM] for word in re.findall(r"[^\W_]+", spaced)}
