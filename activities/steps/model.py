"""The steps that call a model. Its reply is in the log before the activity ends, so no retry pays for it again."""

from vamp.activities.models.compaction import compact
from vamp.activities.models.prompt.preamble import preamble
from vamp.activities.models.reply import reply
from vamp.activities.steps.hooks import run_hooks
from vamp.activities.steps.session import Session
from vamp.activities.tools.memory.recall import recall
from vamp.activities.tools.registry import label, offered_tools
from vamp.protocol.events import Reminder


async def call_model(session: Session, fallback: int) -> None:
    if not session.log.tree.spent.steps:
        await _on_session_start(session)
    await session.record(*await preamble(session), *await recall(session))
    tools = await offered_tools(session)
    message = await reply(session, tools, fallback)
    for call in message.tool_calls:
        label(call, tools)
    await session.record(message)


async def summarize(session: Session, fallback: int) -> None:
    await session.record(await compact(session, None, "", fallback, forced=True))


async def _on_session_start(session: Session) -> None:
    if session.log.tree.start.parent:
        return
    said = (await run_hooks(session, session.operation("start"), "on_session_start", {})).output
    reminder = Reminder(source="hook", content=said)
    if said and all(event.data != reminder for event in session.events):
        await session.record(reminder)
