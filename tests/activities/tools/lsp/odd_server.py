"""A language server that misbehaves as the hovered word tells it to."""

import json
import os
import subprocess
import sys
import time


def send(message):
    body = json.dumps({"jsonrpc": "2.0"} | message).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def hover(word):
    match word:
        case "crash":
            sys.exit("error: out of cheese")
        case "hang":
            time.sleep(600)
        case "noise":
            sys.stderr.write("x" * 3_000_000)
            print("A line that is no message", flush=True)
            send({"id": "asked", "method": "unheard/of"})
        case "spawn":
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", __file__], start_new_session=True)
        case "write":
            try:
                open("written", "w").close()
            except OSError:
                return "read-only"
        case "key":
            return os.environ.get("OPENAI_API_KEY", "no key")
    return f"{word} {STARTED}"


STARTED, lines = time.time_ns(), []
while header := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip():
        pass
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    method, params = message.get("method"), message.get("params")
    if method == "textDocument/didOpen":
        lines = params["textDocument"]["text"].split("\n")
    elif method == "textDocument/hover":
        send({"id": message["id"], "result": {"contents": hover(lines[params["position"]["line"]])}})
    elif method == "textDocument/definition":
        start = {"start": {"line": 0}}
        uris = [f"file://{os.path.abspath(name)}" for name in ("../outside.scala", "link.scala", ".env")]
        send({"id": message["id"], "result": [{"uri": uri, "range": start} for uri in uris]})
    elif method and "id" in message:
        send({"id": message["id"], "result": {"capabilities": {}} if method == "initialize" else None})
time.sleep(600)  # the end of its input doesn't end it
