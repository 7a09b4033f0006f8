"""Temporal's web UI, with payloads opened for the one browser that holds the token.

A proxy gives the UI an origin of ours. Its first page stores the codec's address, token included, in that origin's
local storage. A cookie would not do: browsers send it to every port of the host.
"""

import secrets
import socket

from google.protobuf import json_format
from temporalio.api.common.v1 import Payloads
from temporalio.client import Client

from vamp.protocol.errors import VampError
from vamp.protocol.requests import WebUi
from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles
from vamp.worker.routes.table import Connection
from vamp.worker.sessions import current

LARGEST_BODY = 64 * 2**20
PER_HOP = {"host", "connection", "content-length", "transfer-encoding"}
ENTRANCE = """<!doctype html><meta name="referrer" content="no-referrer"><script>
localStorage.setItem("endpoint", JSON.stringify(location.origin + location.pathname));
localStorage.setItem("overrideRemoteCodecConfiguration", "true");
location.replace(location.origin + "/namespaces/" + location.hash.slice(1));
</script>"""


class Proxy:
    """It starts when a link is first asked for."""

    def __init__(self, home: Home) -> None:
        self._home, self._entrance = home, ""

    async def link(self, request: WebUi, connection: Connection) -> str:
        sessions = connection.sessions
        client, page = sessions.workflows.client, "workflows"
        if request.session:
            page += "/" + current(await sessions.find(request.session)).workflow_id.replace("/", "%2F")
        self._entrance = self._entrance or await self._start(client)
        return f"{self._entrance}#{client.namespace}/{page}"

    async def _start(self, client: Client) -> str:
        from aiohttp import ClientSession, DummyCookieJar, web
        from yarl import URL

        port, codec = ServiceFiles(self._home).read().get("ui_port"), client.data_converter.payload_codec
        if not (port and codec):
            raise VampError("A cluster has a web UI of its own, and vamp runs none.")
        token = secrets.token_urlsafe(24)
        upstream = ClientSession(
            auto_decompress=False, cookie_jar=DummyCookieJar(), skip_auto_headers=["Accept-Encoding"]
        )

        def admit(request: web.Request) -> None:
            if not secrets.compare_digest(request.match_info["token"].encode(), token.encode()):
                raise web.HTTPForbidden(text="This link has expired. Run `vamp ui` again.")

        async def enter(request: web.Request) -> web.Response:
            admit(request)
            return web.Response(text=ENTRANCE, content_type="text/html")

        async def decode(request: web.Request) -> web.Response:
            admit(request)
            sealed = json_format.Parse(await request.read(), Payloads(), ignore_unknown_fields=True)
            opened = Payloads(payloads=await codec.decode(sealed.payloads))
            return web.json_response(json_format.MessageToDict(opened))

        async def forward(request: web.Request) -> web.Response:
            url = URL(f"http://127.0.0.1:{port}{request.rel_url.raw_path_qs}", encoded=True)
            headers = [(name, value) for name, value in request.headers.items() if name.lower() not in PER_HOP]
            async with upstream.request(
                request.method, url, headers=headers, data=await request.read() or None, allow_redirects=False
            ) as answer:
                headers = [(name, value) for name, value in answer.headers.items() if name.lower() not in PER_HOP]
                return web.Response(status=answer.status, headers=headers, body=await answer.read())

        app = web.Application(client_max_size=LARGEST_BODY)
        app.router.add_get("/vamp/{token}", enter)
        app.router.add_post("/vamp/{token}/decode", decode)
        app.router.add_route("*", "/{path:.*}", forward)
        runner, listener = web.AppRunner(app, access_log=None), socket.create_server(("127.0.0.1", 0))
        await runner.setup()
        await web.SockSite(runner, listener).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}/vamp/{token}"
