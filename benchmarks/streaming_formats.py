"""A reply in each of the three wire formats, at once or at a model's pace. Unlike the tests' doubles it checks nothing,
so that the server takes little of the machine from the agent that is being timed."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched

from vamp.scripted import Body, Raw

Call = tuple[str, Body]
Split = Callable[[str], Iterable[str]]

CHARACTERS_A_SECOND = 400  # about 100 tokens
CHARACTERS_A_CHUNK = 16


def streamed(path: str, number: int, calls: Sequence[Call], *, paced: bool, at_end: Callable[[], None]) -> Raw:
    """Reply `number` of a conversation. With no calls it says that it is done."""
    events = {"completions": _chat, "messages": _messages, "responses": _responses}[path.rpartition("/")[2]]
    numbered = [(f"call_{number}_{at}", name, json.dumps(args)) for at, (name, args) in enumerate(calls)]

    def body() -> Iterator[bytes]:
        ready: list[bytes] = []

        def at_a_pace(text: str) -> Iterator[str]:
            for piece in batched(text, CHARACTERS_A_CHUNK, strict=False):
                time.sleep(len(piece) / CHARACTERS_A_SECOND)
                yield "".join(piece)

        for event in events(numbered, at_a_pace if paced else lambda text: [text]):
            name = f"event: {event['type']}\n" if "type" in event else ""
            ready.append(f"{name}data: {json.dumps(event)}\n\n".encode())
            if paced:
                yield ready.pop()
        at_end()
        yield b"".join(ready) + b"data: [DONE]\n\n" * (events is _chat)

    return Raw(body())


def _chat(calls: list[tuple[str, str, str]], split: Split) -> Iterator[Body]:
    common = {"id": "scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}

    def delta(finish: str | None = None, **fields: object) -> Body:
        return common | {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}

    if not calls:
        yield delta(role="assistant", content="Done.")
    for index, (id, name, arguments) in enumerate(calls):
        first = {"id": id, "type": "function"}
        for piece in split(arguments):
            function = {"arguments": piece} | ({"name": name} if first else {})
            yield delta(role="assistant", tool_calls=[{"index": index, "function": function} | first])
            first = {}
    yield delta("tool_calls" if calls else "stop")
    yield common | {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}}


def _messages(calls: list[tuple[str, str, str]], split: Split) -> Iterator[Body]:
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": "scripted", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    if not calls:
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Done."}}
        yield {"type": "content_block_stop", "index": 0}
    for index, (id, name, arguments) in enumerate(calls):
        block = {"type": "tool_use", "id": id, "name": name, "input": {}}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for piece in split(arguments):
            delta = {"type": "input_json_delta", "partial_json": piece}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(calls: list[tuple[str, str, str]], split: Split) -> Iterator[Body]:
    response = {"id": "scripted", "object": "response", "created_at": 0, "model": "scripted", "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    items: list[Body] = []
    if not calls:
        text = {"type": "output_text", "text": "Done.", "annotations": []}
        items.append({"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": [text]})
        yield {"type": "response.output_item.done", "output_index": 0, "item": items[0]}
    for index, (id, name, arguments) in enumerate(calls):
        item, place = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name}, {"output_index": index}
        yield {"type": "response.output_item.added", "item": item | {"arguments": ""}} | place
        for piece in split(arguments):
            yield {"type": "response.function_call_arguments.delta", "item_id": item["id"], "delta": piece} | place
        items.append(item | {"arguments": arguments, "status": "completed"})
        yield {"type": "response.output_item.done", "item": items[-1]} | place
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    yield {
        "type": "response.completed",
        "response": response | {"status": "completed", "output": items, "usage": usage},
    }
