"""Servers on the test's own loopback, for commands to reach or not."""

import re
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from vamp.activities.sandbox.network.relay import relay


class Handler(BaseHTTPRequestHandler):
    """Answers `/bytes/N` with as many, and all else with `ok`. An HTTP or SOCKS tunnel leads to `server.behind`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        if self.rfile.peek(1)[:1] != b"\5":
            return super().handle()

        def counted():
            return self.rfile.read(self.rfile.read(1)[0])

        _ = self.rfile.read(1), counted(), self.wfile.write(b"\5\2"), self.rfile.read(1)
        login = counted(), counted()
        _ = self.wfile.write(b"\1\0"), self.rfile.read(4)
        self.server.seen.append(("SOCKS", counted(), int.from_bytes(self.rfile.read(2)), login))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.tunnel()

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers))
        body = (
            b"x" * int(re.split("[/?]", self.path.partition("/bytes/")[2])[0])
            if "/bytes/" in self.path
            else sent or b"ok\n"
        )
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_PUT = do_GET

    def do_CONNECT(self):
        self.server.seen.append((self.command, self.path, self.headers))
        self.send_response(200)
        self.end_headers()
        self.tunnel()

    def tunnel(self):
        with socket.create_connection(("127.0.0.1", self.server.behind)) as behind:
            relay(self.connection, behind)
        self.close_connection = True

    def log_message(self, *_):
        pass


@contextmanager
def web_server(address="127.0.0.1", port=0, tls=None, behind=None):
    with ThreadingHTTPServer((address, port), Handler) as server:
        server.seen, server.behind, server.port = [], behind, server.server_address[1]
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
