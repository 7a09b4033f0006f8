"""A scripted model: a loopback server that speaks OpenAI's chat API. The demo, tests and benchmarks use it."""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Body = dict[str, Any]


@dataclass
class Reply:
    text: str | Iterable[str] = ""  # pieces are sent as they are produced, so a generator can pace or hold them
    calls: Sequence[tuple[str, Body | str]] = ()  # name and arguments; a string is sent as it is
    reasoning: str = ""
    finish: str | None = None
    usage: Body | None = None


@dataclass
class Raw:
    """Any other response: an error, or another provider's stream."""

    body: bytes | Iterable[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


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


def error(status: int, message: str, **headers: str) -> Raw:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(
        json.dumps({"error": {"message": message}}).encode(), status, {"content-type": "application/json"} | named
    )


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
        request = Received(self.path, headers, json.loads(content), length, arrived)
        if self.server.keep:
            self.server.requests.append(request)
        reply = self.server.script(request)
        response = reply if isinstance(reply, Raw) else _response(reply, request)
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


def _response(reply: Reply, request: Received) -> Raw:
    calls = [
        {
            "index": index,
            "id": f"call_{request.step}_{index}",
            "type": "function",
            "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
        }
        for index, (name, args) in enumerate(reply.calls)
    ]
    finish = reply.finish or ("tool_calls" if calls else "stop")
    tokens = request.size // 4
    usage = reply.usage or {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    common = {"id": "scripted", "created": 0, "model": request.body.get("model")}

    def chunk(**fields: Any) -> bytes:
        return f"data: {json.dumps(common | {'object': 'chat.completion.chunk'} | fields)}\n\n".encode()

    def delta(finish: str | None = None, **fields: Any) -> bytes:
        return chunk(choices=[{"index": 0, "delta": {"role": "assistant"} | fields, "finish_reason": finish}])

    def stream() -> Iterator[bytes]:
        if reply.reasoning:
            yield delta(reasoning_content=reply.reasoning)
        yield from (
            delta(content=piece) for piece in ([reply.text] if isinstance(reply.text, str) else reply.text) if piece
        )
        yield from (delta(tool_calls=[each]) for each in calls)
        yield delta(finish) + chunk(choices=[], usage=usage) + b"data: [DONE]\n\n"

    if request.body.get("stream"):
        return Raw(stream())
    message = {"role": "assistant", "content": "".join(reply.text), "reasoning_content": reply.reasoning}
    choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {}), "finish_reason": finish}
    whole = common | {"object": "chat.completion", "choices": [choice], "usage": usage}
    return Raw(json.dumps(whole).encode(), headers={"content-type": "application/json"})
