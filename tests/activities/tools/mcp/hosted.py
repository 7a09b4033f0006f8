"""An HTTP server on the official SDK. With `modern`, it refuses the handshake, as the newest servers may."""

import asyncio
import os
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.responses import JSONResponse

server = MCPServer("hosted", log_level="WARNING")


@server.tool()
def repeat(text: str, times: int = 1) -> str:
    return text * times


@server.tool()
async def hang() -> None:
    Path("server.notes").write_text("hang")
    await asyncio.Event().wait()


inner = server.streamable_http_app(json_response="json" in sys.argv)


async def app(scope, receive, send):
    headers, answer = dict(scope.get("headers", [])), inner
    if scope["type"] == "http" and "keyed" in sys.argv and headers.get(b"authorization") != b"Bearer right-key":
        answer = JSONResponse({}, 401)
    elif scope["type"] == "http" and "modern" in sys.argv and b"mcp-protocol-version" not in headers:
        error = {"code": -32022, "message": "Unsupported protocol version"}
        answer = JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)
    await answer(scope, receive, send)


uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]), log_level="warning")
