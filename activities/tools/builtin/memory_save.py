import asyncio

from vamp.activities.base.results import Output
from vamp.activities.tools.memory.search import shown
from vamp.activities.tools.tool import Arguments, Call, Tool


class Args(Arguments):
    content: str
    tags: list[str] = []


class MemorySave(Tool[Args]):
    name = "memory_save"
    description = "Save one lasting fact or user preference for this project's later sessions."
    arguments = Args
    effect = "note"
    repeatable = True

    async def run(self, args: Args, call: Call) -> Output:
        library = call.library
        memory = await asyncio.to_thread(library.memories.save, args.content, args.tags)
        library.index.in_background(library.index.vectors(library.source, library.memories))
        return shown([memory], f"Saved as {memory.id}.")


TOOL = MemorySave()
