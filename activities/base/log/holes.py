"""Stands in for events that are lost for good. A provider refuses a call with no result, and a result with no call."""

from itertools import takewhile

from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.parts import ToolCall

LOST = "This was lost with a damaged line of the session's file."


def filled(events: list[e.Event]) -> list[e.Event]:
    whole: list[e.Event] = []
    answered = {each.data.tool_call_id for each in events if isinstance(each.data, e.ToolResult)}
    called: set[str] = set()
    unanswered: list[ToolCall] = []
    for at, event in enumerate(events):
        for seq in range(whole[-1].seq + 1 if whole else event.seq, event.seq):
            last = seq == event.seq - 1
            data = _result(unanswered.pop()) if unanswered else _reply(events[at:], called) if last else None
            follows = last and event.parent and all(event.parent != each.uuid for each in whole)
            place = {"seq": seq, "parent": whole[-1].uuid, "more": False}
            what = {"type": data.type, "data": data} if data else {"type": "lost", "data": e.Unknown()}
            uuid = event.parent if follows else stable_id(event.session, seq, "lost")
            whole.append(whole[-1].model_copy(update=place | what | {"uuid": uuid}))
            called |= {call.id for call in data.tool_calls} if isinstance(data, e.AssistantMessage) else set()
        whole.append(event)
        if isinstance(event.data, e.AssistantMessage):
            called |= {call.id for call in event.data.tool_calls}
            unanswered = [call for call in event.data.tool_calls if call.id not in answered]
    return whole


def _result(call: ToolCall) -> e.ToolResult:
    return e.ToolResult(tool_call_id=call.id, tool_name=call.name, status="error", content=LOST)


def _reply(later: list[e.Event], called: set[str]) -> e.AssistantMessage | None:
    step = takewhile(lambda data: not isinstance(data, e.AssistantMessage), (event.data for event in later))
    orphans = [data for data in step if isinstance(data, e.ToolResult) and data.tool_call_id not in called]
    calls = [ToolCall(id=each.tool_call_id, name=each.tool_name, args={}) for each in orphans]
    return e.AssistantMessage(model="", content=LOST, tool_calls=calls) if calls else None
