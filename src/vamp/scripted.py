"""A scripted model: a loopback server that speaks OpenAI's chat API. The demo, tests and benchmarks use it."""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self

Body = dict[str, Any]
JSON = {"content-type": "application/json"}


@dataclass
class Reply:
    text: str | Iterable[str] = ""  # pieces are sent as they are produced, so a generator can pace or hold them
    calls: Sequence[tuple[str, Body | str]] = ()  # name and arguments; a string is sent as it is
    reasoning: str | Iterable[str] = ""  # an empty piece, here or in the text, is a keep-alive
    finish: str | None = None
    usage: Body | None = None
    broken: Literal["ends", "drops", "fails"] | None = None  # instead of finishing: silence, a lost line, an error


@dataclass
class Raw:
    """Any other response: an error, or another provider's stream."""

    body: bytes | Iterable[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Error(Raw):
    message: str = ""


@dataclass
class Received:
    path: str
    headers: dict[str, str]  # names in lower case
    body: Body
    size: int
    time: float  # of `time.monotonic`

    @property
    def step(self) -> int:
        """How many replies the conversation holds. A retried request has the same number."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])


Script = Callable[[Received], Reply | Raw]


def call(name: str, /, **args: Any) -> Reply:
    return Reply(calls=[(name, args)])


def error(status: int, message: str, **headers: str) -> Error:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Error(json.dumps({"error": {"message": message}}).encode(), status, JSON | named, message)


def pieces(text: str | Iterable[str]) -> Iterable[str]:
    return filter(None, [text]) if isinstance(text, str) else text


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, script: Script | None = None, *, keep: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script: Script = script or (lambda _: Reply("Done."))
        self.keep = keep
        self.requests: list[Received] = []

    def play(self, *replies: Reply | Raw | str) -> None:
        """Answers a conversation's Nth step with the Nth reply, and later ones with the last."""

        def script(request: Received) -> Reply | Raw:
            reply = replies[min(request.step, len(replies) - 1)]
            return Reply(reply) if isinstance(reply, str) else reply

        self.script = script

    def respond(self, request: Received) -> Raw:
        if self.keep:
            self.requests.append(request)
        if request.path.endswith("/chat/completions") and (why := unpaired(request.body["messages"])):
            return error(400, why)
        if isinstance(reply := self.script(request), Raw):
            return reply
        tokens = request.size // 4
        usage = reply.usage or {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
        return completion(reply, request.body, [f"call_{request.step}_{at}" for at in range(len(reply.calls))], usage)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: ScriptedModel

    def handle(self) -> None:
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        arrived, length = time.monotonic(), int(self.headers["content-length"])
        if len(content := self.rfile.read(length)) < length:
            raise ConnectionAbortedError
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Received(self.path, headers, json.loads(content), length, arrived))
        self.send_response(response.status)
        for name, value in ({"content-type": "text/event-stream"} | response.headers).items():
            self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for piece in [response.body] if isinstance(response.body, bytes) else response.body:
            if piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        pass


def unpaired(messages: list[Body]) -> str | None:
    """Why a provider would refuse these messages: each call needs one result, before anything else is said."""
    waiting: list[str] = []
    for message in [*messages, {"role": "assistant"}]:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return f"The following tool_call_ids did not have response messages: {', '.join(waiting)}"
        else:
            waiting = [each["id"] for each in message.get("tool_calls", [])]
    return None


def completion(
    reply: Reply,
    request: Body,
    call_ids: Sequence[str],
    usage: Body,
    thought: Callable[[str], Body] = lambda text: {"reasoning_content": text},
) -> Raw:
    """A reply in the format of chat completions. Providers differ in where they put a thought."""
    calls = [
        {
            "index": index,
            "id": call_ids[index],
            "type": "function",
            "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
        }
        for index, (name, args) in enumerate(reply.calls)
    ]
    finish = reply.finish or ("tool_calls" if calls else "stop")
    common = {"id": "scripted", "created": 0, "model": request.get("model")}

    def chunk(**fields: Any) -> bytes:
        return f"data: {json.dumps(common | {'object': 'chat.completion.chunk'} | fields)}\n\n".encode()

    def delta(finish: str | None = None, **fields: Any) -> bytes:
        return chunk(choices=[{"index": 0, "delta": {"role": "assistant"} | fields, "finish_reason": finish}])

    def stream() -> Iterator[bytes]:
        yield from (delta(**thought(piece)) if piece else b": alive\n\n" for piece in pieces(reply.reasoning))
        yield from (delta(content=piece) if piece else b": alive\n\n" for piece in pieces(reply.text))
        yield from (delta(tool_calls=[each]) for each in calls)
        match reply.broken:
            case "drops":
                raise ConnectionAbortedError
            case "fails":
                yield b'data: {"error": {"message": "The server had an error.", "type": "server_error"}}\n\n'
            case None:
                yield delta(finish) + (chunk(choices=[], usage=usage) if usage else b"") + b"data: [DONE]\n\n"

    if request.get("stream"):
        return Raw(stream())
    message = {"role": "assistant", "content": "".join(reply.text), "reasoning_content": "".join(reply.reasoning)}
    choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {}), "finish_reason": finish}
    whole = common | {"object": "chat.completion", "choices": [choice], "usage": usage}
    return Raw(json.dumps(whole).encode(), headers=JSON)
