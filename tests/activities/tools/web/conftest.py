import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Site(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.asked = {}, []

    def serve(self, path, body=b"", type="text/plain", status=200, **headers):
        """`body` is bytes, text, or an iterator of bytes."""
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = status, {"content-type": type} | named, body.encode() if isinstance(body, str) else body
        return self.url + path

    def handle_error(self, request, address):
        pass


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.pages.get(self.path.partition("?")[0], (404, {}, b"No such page"))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.writelines([body] if isinstance(body, bytes) else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def sites():
    started = []

    def start():
        started.append(Site())
        threading.Thread(target=started[-1].serve_forever, args=(0.01,), daemon=True).start()
        return started[-1]

    yield start
    for site in started:
        site.shutdown()
        site.server_close()


@pytest.fixture
def site(sites):
    return sites()
