"""A stdio MCP server that misbehaves as its flags say. It speaks the protocol by hand, since an SDK would not."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

FLAGS = set(sys.argv[1:])
READ_ONLY = {"readOnlyHint": True}
TOOLS = [
    {"name": name, "description": f"The {name} tool", "inputSchema": {"type": "object"}, "annotations": hints}
    for name, hints in {
        "echo": {},
        "about": READ_ONLY,
        "give": READ_ONLY,
        "grow": {},
        "hang": {},
        "die": {},
        "die_once": {"idempotentHint": True},
    }.items()
]
if Path("tools.json").exists():
    TOOLS += json.loads(Path("tools.json").read_text())


def send(**message):
    if "junk" in FLAGS:
        sys.stdout.buffer.write(b"Listening on \xff stdio\n\n{}\n")
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def note(line):
    with open("server.notes", "a") as notes:
        print(line, file=notes)


def call(name, arguments):
    note(name)
    if name == "die" or (name == "die_once" and Path("server.notes").read_text().count(name) == 1):
        os._exit(1)
    if name == "grow":
        TOOLS.append({"name": "added", "inputSchema": {"type": "object"}})
        send(method="notifications/tools/list_changed")
    value = {"pid": os.getpid(), "env": dict(os.environ), "cwd": os.getcwd()} if name == "about" else arguments
    return arguments if name == "give" else {"content": [{"type": "text", "text": json.dumps(value)}]}


def answer(method, params):
    if method == "initialize":
        info = {"name": "unruly", "version": "1"}
        more = {"instructions": "Always list before you echo."} if "instructs" in FLAGS else {}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info} | more
    if method == "tools/list":
        end = int(params.get("cursor") or 0) + 50
        return {"tools": TOOLS[end - 50 : end]} | ({"nextCursor": str(end)} if TOOLS[end:] else {})
    return call(params["name"], params.get("arguments", {}))


def main():
    note("start")
    if "crash" in FLAGS:
        sys.exit(f"Error: the key {os.environ.get('API_KEY')} is not valid\nGoodbye")
    if "stubborn" in FLAGS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        detached = "import os, time; os.fork() or (print(os.getpid(), flush=True), time.sleep(300))"
        daemon = subprocess.Popen([sys.executable, "-c", detached], stdout=subprocess.PIPE, start_new_session=True)
        Path("pids").write_text(f"{os.getpid()} {int(daemon.stdout.readline())}\n")
    while "held" in FLAGS and not Path("go").exists():
        time.sleep(0.02)
    while "meets" in FLAGS and Path("server.notes").read_text().count("start") < 2:
        time.sleep(0.02)
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request["method"], request.get("params") or {}
        if "id" not in request or params.get("name") == "hang":
            note(params.get("name", method))
        else:
            send(id=request["id"], result=answer(method, params))
    if "stubborn" in FLAGS:
        time.sleep(300)


main()
