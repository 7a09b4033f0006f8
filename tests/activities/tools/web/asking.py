from dataclasses import replace

from tests.support.calls import new_call, record
from vamp.protocol.events import ToolResult


async def intent_of(session, tool, **args):
    return await tool.intent(tool.parse(args), (await new_call(session)))


async def use_with_yes(session, tool, **args):
    """Runs a tool as after a person's yes to whatever it asks, and records its result."""
    call, parsed = (await new_call(session)), tool.parse(args)
    intent = await tool.intent(parsed, call)
    output = await tool.run(parsed, replace(call, approved=intent.risk is not None))
    fields = {"content": output.content, "details": output.details, "status": "error" if output.failed else "success"}
    await record(session, ToolResult(tool_call_id=call.id, tool_name=tool.name, **fields))
    return output
