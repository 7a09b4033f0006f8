"""Calls a tool or adds an event directly, for tests of one effect."""

from vamp.activities.tools.tool import Call
from vamp.cli.service import new_id
from vamp.protocol.events import Draft, ToolResult


def new_call(session, operation=None):
    return Call(new_id(), session, session.operation(operation or new_id()))


async def record(session, *datas):
    return await session.log.append(session.log.tree.current, *(Draft.of(new_id(), data) for data in datas))


async def use(session, tool, /, **args):
    """Runs a tool, past the gate, and records its result."""
    call, parsed = new_call(session), tool.parse(args)
    await tool.intent(parsed, call)
    output = await tool.run(parsed, call)
    status = "error" if output.failed else "success"
    fields = {"content": output.content, "details": output.details}
    await record(session, ToolResult(tool_call_id=call.id, tool_name=tool.name, status=status, **fields))
    return output
