import asyncio

from vamp.activities.tools.memory.index import Index
from vamp.activities.tools.memory.search import shown
from vamp.activities.tools.tool import Arguments, Call, Output, Tool
from vamp.records.memories import Memories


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
        session = call.session
        memories = Memories(session.home, session.project)
        memory = await asyncio.to_thread(memories.save, args.content, args.tags)
        index = session.warm[Index]
        index.in_background(index.vectors(session, memories))
        return shown([memory], f"Saved as {memory.id}.")


TOOL = MemorySave()
