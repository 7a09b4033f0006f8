"""Calls a tool or adds an event directly, for tests of one effect."""

from vamp.activities.steps.calls import call_of
from vamp.client import new_id
from vamp.protocol.events import Draft, ToolResult


async def new_call(session, operation=None, approved=False):
    return await call_of(session, new_id(), operation or new_id(), approved=approved)


async def record(session, *datas):
    return await session.log.append(session.log.tree.current, *(Draft.of(new_id(), data) for data in datas))


async def use(session, tool, /, **args):
    """Runs a tool, past the gate, and records its result."""
    call, parsed = (await new_call(session)), tool.parse(args)
    await tool.intent(parsed, call)
    output = await tool.run(parsed, call)
    status = "error" if output.failed else "success"
    fields = {"content": output.content, "details": output.details}
    await record(session, ToolResult(tool_call_id=call.id, tool_name=tool.name, status=status, **fields))
    return output
