import asyncio
from itertools import accumulate

from vamp.activities.base.results import MOST_OUTPUT, Output
from vamp.activities.tools.memory.search import shown
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.records.memories import Memories


class MemoryList(Tool[Arguments]):
    name = "memory_list"
    description = "List saved memories."
    arguments = Arguments
    effect = "read"

    async def run(self, args: Arguments, call: Call) -> Output:
        return await asyncio.to_thread(_listing, call.library.memories)


def _listing(memories: Memories) -> Output:
    newest = memories.newest()
    sizes = accumulate(len(str(memory)) + 1 for memory in newest)
    fitting = [memory for memory, size in zip(newest, sizes, strict=True) if size < MOST_OUTPUT // 2]
    lines = [str(memory) for memory in fitting] or ["This project has no memories."]
    if older := len(newest) - len(fitting):
        lines.append(f"({older:,} older ones are left out. memory_search finds them.)")
    return shown(fitting, "\n".join(lines))


TOOL = MemoryList()
