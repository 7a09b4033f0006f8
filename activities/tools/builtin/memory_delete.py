import asyncio

from vamp.activities.base.results import Output
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.records.memories import Memory


class Args(Arguments):
    id: str


class MemoryDelete(Tool[Args]):
    name = "memory_delete"
    description = "Delete a memory that is wrong or out of date."
    arguments = Args
    effect = "note"
    repeatable = True

    async def run(self, args: Args, call: Call) -> Output:
        return Output(content=f"Deleted {await asyncio.to_thread(_delete, args.id, call)}")


def _delete(id: str, call: Call) -> Memory:
    """Notes which memory the id meant, so that a retry neither fails nor finds another."""
    memories = call.library.memories
    noted = call.operation.recall("memory")
    memory = Memory(*noted) if noted else memories.find(id)
    call.operation.note("memory", memory)
    memories.delete(memory.number)
    return memory


TOOL = MemoryDelete()
