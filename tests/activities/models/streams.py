"""Small streams in each vendor's format."""

import json

from vamp.scripted import Raw


def sse(*events):
    return Raw("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


def chunk(finish=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"id": "1", "created": 1, "model": "m", "object": "chat.completion.chunk", "choices": [choice]}


def call_piece(arguments, name=None, id=None, index=0):
    return chunk(tool_calls=[{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}])


def anthropic(*blocks, stop="end_turn", usage=None):
    """A block is its start, then its deltas."""
    message = {"id": "m", "role": "assistant", "content": [], "usage": usage or {"input_tokens": 9, "output_tokens": 1}}
    events = [{"type": "message_start", "message": message}]
    for index, (start, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}}
    return sse(*events, end, {"type": "message_stop"})


def text(words):
    return [{"type": "text", "text": ""}, {"type": "text_delta", "text": words}]


def thinking(*pieces, signature):
    deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces]
    return [{"type": "thinking", "thinking": ""}, *deltas, {"type": "signature_delta", "signature": signature}]


def tool_use(id):
    start = {"type": "tool_use", "id": id, "name": "look", "input": {}}
    return [start, {"type": "input_json_delta", "partial_json": '{"path": "a"}'}]


def gemini(*parts):
    candidate = {"content": {"role": "model", "parts": list(parts)}, "finishReason": "STOP", "index": 0}
    return sse({"candidates": [candidate], "usageMetadata": {"promptTokenCount": 9, "totalTokenCount": 9}})


def responses(*items):
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed", "output": items}
    events = [{"type": "response.created", "response": response | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        opened = item | ({"arguments": ""} if "arguments" in item else {})
        events.append({"type": "response.output_item.added", "output_index": index, "item": opened})
        if "arguments" in item:
            delta = {"item_id": item["id"], "output_index": index, "delta": item["arguments"]}
            events.append({"type": "response.function_call_arguments.delta"} | delta)
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return sse(*events, {"type": "response.completed", "response": response})
